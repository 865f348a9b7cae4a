# tumbling.yaml with expressions in its mappings.
#   EVENTS=events.jsonl RESULTS=results.jsonl connect run bench/configs/tumbling_expressions.yaml
http:
  enabled: false

input:
  file:
    paths: [ "${EVENTS}" ]
    scanner:
      line_chunks: {}

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.ts
    key_mapping: root = [this.user.uppercase(), this.region]
    window: { size: 60s }
    watermark: { max_out_of_orderness: 5s }
    aggregates:
      - { name: count, type: count }
      - { name: sum, type: sum, mapping: root = this.amount, check: this.amount > 10 }
      - { name: min, type: min, mapping: root = this.amount }
      - { name: max, type: max, mapping: root = this.amount }
    emit:
      archive: lines
      on_shutdown: flush

output:
  file:
    path: ${RESULTS}
