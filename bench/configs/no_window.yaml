# one_event.yaml without its window: what Benthos itself costs.
#   EVENTS=events.jsonl RESULTS=results.jsonl connect run bench/configs/no_window.yaml
http:
  enabled: false

input:
  file:
    paths: [ "${EVENTS}" ]
    scanner:
      lines: {}

output:
  file:
    path: ${RESULTS}
