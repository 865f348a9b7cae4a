# Views of each page over ten minutes, every five. Each view is in two windows.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/web/views.jsonl ]
    scanner: { line_chunks: {} }

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.viewed_at
    key_mapping: root = this.page
    window: { type: sliding, size: 10m, slide: 5m }
    watermark: { max_out_of_orderness: 30s }
    aggregates:
      - { name: views, type: count }

output:
  stdout: {}
