# As late_file.yaml, but as a processor, and order 7 is dropped. The log and the metrics still count it as late.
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
          output: { drop: {} }

# Unreadable events come this far. With stdout as the output here, logs go to stderr.
output:
  stdout: {}
