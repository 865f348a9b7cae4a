# Partition 0 is at 10:05 and partition 1 at 10:03, so the watermark is 10:03 and
# one window closes. Partition 1 then says nothing. After a second it is idle,
# the watermark moves to 10:05, and two more windows close.
http: { enabled: false }

input:
  sequence:
    inputs:
      - file:
          paths: [ config/examples/idle_partition/events.jsonl ]
          scanner: { line_chunks: {} }
      # Partition 0 keeps sending for three seconds.
      - generate:
          count: 10
          interval: 300ms
          mapping: 'root = {"partition": 0, "at": "2025-06-27T10:05:00Z"}'

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.at
    window: { size: 1m }
    watermark:
      max_out_of_orderness: 0s
      source_mapping: root = this.partition
      expected_sources: 2
      idle_timeout: 1s

pipeline:
  threads: 1
  processors:
    - mapping: |
        root = this.without("window_id", "revision")
        root.watermark = @event_window_watermark

output:
  stdout: {}
