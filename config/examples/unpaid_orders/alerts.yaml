# Alerts on the rows of unpaid_orders.sql. Order 2 is never paid, and order 4 is paid too late.
# The input ends within order 5's 15 minutes, so its row comes from the flush, and is no alert.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/unpaid_orders/orders.jsonl, config/examples/unpaid_orders/payments.jsonl ]

buffer:
  event_sql:
    query_file: config/examples/unpaid_orders/unpaid_orders.sql
    table_mapping: root = @path.filepath_split().index(-1).trim_suffix(".jsonl")
    late: { output: { file: { path: "${TIDEMARK_OUT:out}/late.jsonl" } } }
    rejected: { output: { file: { path: "${TIDEMARK_OUT:out}/rejected.jsonl" } } }

pipeline:
  threads: 1
  processors:
    - mapping: root = if @event_window_timing == "flush" { deleted() }

output:
  stdout: {}
