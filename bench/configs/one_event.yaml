# Count, sum, min and max by user, with one event or result to a message.
#   EVENTS=events.jsonl RESULTS=results.jsonl connect run bench/configs/one_event.yaml
http:
  enabled: false

input:
  file:
    paths: [ "${EVENTS}" ]
    scanner:
      lines: {}

buffer:
  event_window:
    timestamp_mapping: root = this.ts
    key_mapping: root = this.user
    window: { size: 60s }
    watermark: { max_out_of_orderness: 5s }
    aggregates:
      - { name: count, type: count }
      - { name: sum, type: sum, mapping: root = this.amount }
      - { name: min, type: min, mapping: root = this.amount }
      - { name: max, type: max, mapping: root = this.amount }
    emit:
      on_shutdown: flush

output:
  file:
    path: ${RESULTS}
