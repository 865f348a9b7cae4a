# Hourly revenue by when orders were placed: 30, then 120.
# Order 2 was placed at 09:55 on a phone with no signal, and counts for that hour.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/three_clocks/orders.jsonl ]
    scanner: { line_chunks: {} }

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.ordered_at
    window: { size: 1h }
    watermark: { max_out_of_orderness: 30m }
    aggregates:
      - { name: orders, type: count }
      - { name: revenue, type: sum, mapping: root = this.amount }

output:
  stdout: {}
