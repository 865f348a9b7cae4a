# A delay of 5s loses about 15% of the orders. DELAY=30s loses under 2%.
http: { enabled: false }

input:
  stdin:
    scanner: { line_chunks: {} }

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.ordered_at
    window: { size: 10s }
    watermark:
      max_out_of_orderness: ${DELAY:5s}
      arrival_mapping: root = this.received_at
    late: { output: { drop: {} } }
    aggregates:
      - { name: orders, type: count }
      - { name: revenue, type: sum, mapping: root = this.amount }

output:
  stdout: {}
