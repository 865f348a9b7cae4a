# Revenue for each region, every five minutes, waiting two minutes for stragglers.
#
# Order 5 (10:02) arrives after ones placed at 10:04 and 10:06, and is counted.
# Order 6 (10:08) moves the watermark to 10:06, which closes 10:00-10:05.
# Order 7 (10:03) arrives after that. It is late, and goes to out/late.jsonl.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/revenue/orders.jsonl ]
    scanner: { event_file: {} }

buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: root = this.ordered_at
    key_mapping: root = this.region
    window: { size: 5m }
    watermark: { max_out_of_orderness: 2m }
    aggregates:
      - { name: orders, type: count }
      - { name: revenue, type: sum, mapping: root = this.amount }
    late:
      output:
        file:
          path: ${TIDEMARK_OUT:out}/late.jsonl

# Results and unreadable events come this far. With stdout as the output here, logs go to stderr.
output:
  stdout: {}
