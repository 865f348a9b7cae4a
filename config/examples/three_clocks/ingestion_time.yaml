# Hourly revenue by when the server received orders: 10, then 140.
# Order 2 came in at 10:20, so it counts for the hour after it was placed.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/three_clocks/orders.jsonl ]
    scanner: { line_chunks: {} }

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.received_at # from Kafka: root = @kafka_timestamp_ms
    window: { size: 1h }
    watermark: { max_out_of_orderness: 0s } # one server's stamps are in order
    aggregates:
      - { name: orders, type: count }
      - { name: revenue, type: sum, mapping: root = this.amount }

output:
  stdout: {}
