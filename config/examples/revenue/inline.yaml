# Revenue from an inline processor, whose results take the place of its input.
# It warns at the start, since nothing confirms the delivery of such results.
# This form has unit tests: connect test config/examples/revenue/inline.yaml
http: { enabled: false }

input:
  sequence:
    inputs:
      - file:
          paths: [ config/examples/revenue/orders.jsonl ]
          scanner: { line_chunks: {} }
      # An inline processor emits only when a message passes, so a signal fetches the last windows.
      - generate:
          count: 1
          interval: ""
          mapping: |
            root = ""
            meta event_window_signal = "flush"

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
        late:
          output: { drop: {} }

output:
  stdout: {}

tests:
  - name: an order within the delay is counted, and a later one is not
    target_processors: /pipeline/processors
    input_batch:
      - json_content: { ordered_at: "2025-06-27T10:06:00Z", region: eu, amount: 1 }
      - json_content: { ordered_at: "2025-06-27T10:02:00Z", region: eu, amount: 20 }
      - json_content: { ordered_at: "2025-06-27T10:08:00Z", region: eu, amount: 300 }
      - json_content: { ordered_at: "2025-06-27T10:03:00Z", region: eu, amount: 4000 }
    output_batches:
      - - json_contains: { window_start: "2025-06-27T10:00:00Z", orders: 1, revenue: 20, timing: on_time }
          metadata_equals: { event_window_watermark: "2025-06-27T10:06:00Z" }
