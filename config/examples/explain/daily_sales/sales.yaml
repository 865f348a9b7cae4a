http: { enabled: false }
input:
  file:
    paths: [ "${ORDERS:orders.csv}" ]
    scanner: { event_file: {} }
buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.ordered_at
    key_mapping: root = this.shop
    window: { size: 1d }
    watermark: { max_out_of_orderness: 1h }
    aggregates: [ { name: revenue, type: sum, mapping: root = this.amount } ]
    late: { output: { file: { path: late.jsonl } } }
