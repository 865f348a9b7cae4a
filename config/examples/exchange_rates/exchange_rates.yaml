# Runs exchange_rates.sql in a pipeline. Every rate arrives before any order, and each order still gets its own.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/exchange_rates/rates.jsonl, config/examples/exchange_rates/orders.jsonl ]

buffer:
  event_sql:
    query_file: config/examples/exchange_rates/exchange_rates.sql
    table_mapping: root = @path.filepath_split().index(-1).trim_suffix(".jsonl")
    late: { output: { file: { path: "${TIDEMARK_OUT:out}/late.jsonl" } } }
    rejected: { output: { file: { path: "${TIDEMARK_OUT:out}/rejected.jsonl" } } }

output:
  stdout: {}
