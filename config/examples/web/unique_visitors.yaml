# Unique visitors a minute. For millions, approx_distinct_count takes bounded memory.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/web/views.jsonl ]
    scanner: { line_chunks: {} }

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.viewed_at
    window: { size: 1m }
    watermark: { max_out_of_orderness: 30s }
    aggregates:
      - { name: views, type: count }
      - { name: visitors, type: distinct_count, mapping: root = this.visitor }

output:
  stdout: {}
