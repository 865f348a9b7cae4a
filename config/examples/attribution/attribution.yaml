# Runs attribution.sql in a pipeline. Every order arrives before any click, and the results are the same.
http: { enabled: false }

input:
  file:
    paths: [ config/examples/attribution/orders.jsonl, config/examples/attribution/clicks.jsonl ]

buffer:
  event_sql:
    query_file: config/examples/attribution/attribution.sql
    table_mapping: root = @path.filepath_split().index(-1).trim_suffix(".jsonl")
    late: { output: { file: { path: "${TIDEMARK_OUT:out}/late.jsonl" } } }
    rejected: { output: { file: { path: "${TIDEMARK_OUT:out}/rejected.jsonl" } } }

output:
  stdout: {}
