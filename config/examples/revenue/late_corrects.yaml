# As late_file.yaml, but a window takes corrections for ten minutes after its end.
# Order 7 gives a second result with the same window_id and revision 1.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/revenue/orders.jsonl ]
    scanner: { line_chunks: {} }

pipeline:
  threads: 1
  processors:
    - event_window:
        unarchive: lines
        timestamp_mapping: root = this.ordered_at
        key_mapping: root = this.region
        window: { size: 5m }
        watermark: { max_out_of_orderness: 2m }
        aggregates:
          - { name: orders, type: count }
          - { name: revenue, type: sum, mapping: root = this.amount }
        output: { stdout: {} }
        late:
          allowed_lateness: 10m

# Unreadable events come this far. With stdout as the output here, logs go to stderr.
output:
  stdout: {}
