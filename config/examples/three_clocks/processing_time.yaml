# Hourly revenue by when this pipeline reads orders: 150, all in the current hour.
# The total says how fast the file was read, and nothing of when anything was sold.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/three_clocks/orders.jsonl ]
    scanner: { line_chunks: {} }

buffer:
  event_window:
    unarchive: lines
    time: processing
    window: { size: 1h }
    aggregates:
      - { name: orders, type: count }
      - { name: revenue, type: sum, mapping: root = this.amount }

pipeline:
  threads: 1
  processors:
    # The window's times differ on every run, so only its totals are printed.
    - mapping: 'root = {"orders": this.orders, "revenue": this.revenue}'

output:
  stdout: {}
