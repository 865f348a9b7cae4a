# no_window.yaml with nothing written: what it costs Benthos only to read.
#   EVENTS=events.jsonl connect run bench/configs/read_only.yaml
http:
  enabled: false

input:
  file:
    paths: [ "${EVENTS}" ]
    scanner:
      lines: {}

output:
  drop: {}
