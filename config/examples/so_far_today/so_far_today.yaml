# Revenue since midnight in Berlin, every six hours.
# The first order is on the 26th in UTC, and on the 27th there.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/so_far_today/orders.jsonl ]
    scanner: { line_chunks: {} }

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.ordered_at
    window: { type: cumulative, size: 1d, step: 6h, timezone: Europe/Berlin }
    watermark: { max_out_of_orderness: 10m }
    aggregates:
      - { name: orders, type: count }
      - { name: revenue, type: sum, mapping: root = this.amount }

output:
  stdout: {}
