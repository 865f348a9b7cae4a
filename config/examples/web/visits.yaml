# A visit ends after 30 minutes without a view, so v1 makes two.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/web/views.jsonl ]
    scanner: { line_chunks: {} }

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.viewed_at
    key_mapping: root = this.visitor
    window: { type: session, gap: 30m }
    watermark: { max_out_of_orderness: 30s }
    aggregates:
      - { name: views, type: count }
      - { name: landing_page, type: first, mapping: root = this.page }
      - { name: exit_page, type: last, mapping: root = this.page }

output:
  stdout: {}
