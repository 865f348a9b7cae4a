# P99 latency, slow requests and the two busiest pages, each minute.
# One request in 50 takes 900 ms. The quantile is a sketch, and is within 1% of that.
http: { enabled: false }

input:
  generate: # ten requests a second for two minutes, stamped in epoch milliseconds
    count: 1200
    interval: ""
    mapping: |
      let n = counter() - 1
      root.at = 1751018400000 + $n * 100
      root.page = if $n % 10 < 5 { "/home" } else if $n % 10 < 8 { "/search" } else { "/checkout" }
      root.latency_ms = if $n % 50 == 0 { 900 } else { 40 + $n % 20 }

buffer:
  event_window:
    timestamp_mapping: root = this.at
    timestamp_format: unix_ms
    window: { size: 1m }
    watermark: { max_out_of_orderness: 5s }
    aggregates:
      - { name: requests, type: count }
      - { name: slow, type: count, check: this.latency_ms > 500 }
      - { name: p99_ms, type: quantile, quantile: 0.99, mapping: root = this.latency_ms }
      - { name: top_pages, type: top, k: 2, mapping: root = this.page }

output:
  stdout: {}
