# Twenty orders a second, each stamped up to a second before it arrives.
# A two-second window prints about a second after its end. Stop it with Ctrl-C.
http: { enabled: false }

input:
  generate:
    interval: 50ms
    mapping: |
      root.ordered_at = timestamp_unix_milli() - random_int(max: 1000)
      root.region = ["eu", "us"].index(random_int(seed: 1, max: 1))
      root.amount = random_int(seed: 2, min: 5, max: 100)

buffer:
  event_window:
    timestamp_mapping: root = this.ordered_at
    key_mapping: root = this.region
    window: { size: 2s }
    watermark: { max_out_of_orderness: 1s }
    aggregates:
      - { name: orders, type: count }
      - { name: revenue, type: sum, mapping: root = this.amount }

output:
  stdout: {}
