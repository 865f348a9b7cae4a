# With a delay of 5s, a visit ends before a held-up click can extend it, so the
# stream has more visits than batch. DELAY=1m gives the batch answer.
http: { enabled: false }

input:
  stdin:
    scanner: { line_chunks: {} }

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.clicked_at
    key_mapping: root = this.visitor
    window: { type: session, gap: 1m }
    watermark:
      max_out_of_orderness: ${DELAY:5s}
      arrival_mapping: root = this.received_at
    late: { output: { drop: {} } }
    aggregates:
      - { name: clicks, type: count }

output:
  stdout: {}
