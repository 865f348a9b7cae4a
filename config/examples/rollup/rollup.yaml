# The buffer counts requests by the minute, and a second event_window rolls minutes up
# into hours. That also gives what one stage cannot: each hour's busiest minute.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/rollup/requests.jsonl ]
    scanner: { line_chunks: {} }

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.at
    window: { size: 1m }
    watermark: { max_out_of_orderness: 15s }
    late: { output: { file: { path: "${TIDEMARK_OUT:out}/late.jsonl" } } }

pipeline:
  threads: 1
  processors:
    - event_window:
        timestamp_mapping: root = this.window_start
        window: { size: 1h }
        # The first stage says how far it has come, so an hour closes with its last minute.
        watermark: { mapping: root = @event_window_complete_until }
        aggregates:
          - { name: requests, type: sum, mapping: root = this.count }
          - { name: peak_per_minute, type: max, mapping: root = this.count }
        output: { stdout: {} }

# Unreadable events come this far. With stdout as the output here, logs go to stderr.
output:
  stdout: {}
