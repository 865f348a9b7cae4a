# Runs attribution.sql on the topics clicks and orders, which have the names of its tables.
# A crash loses nothing and counts nothing twice.
http: { address: "${HTTP_ADDRESS:127.0.0.1:4195}" }

input:
  label: shop
  redpanda:
    seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
    topics: [ clicks, orders ]
    consumer_group: attribution

buffer:
  event_sql:
    query_file: config/examples/attribution/attribution.sql
    watermark: { partitions_from: shop, idle_timeout: 1m }
    state: { directory: "${TIDEMARK_OUT:out}/attribution" }
    dedupe:
      offset_mapping: root = @kafka_offset
      partition_mapping: root = [ @kafka_topic, @kafka_partition ]
    late: { output: { file: { path: "${TIDEMARK_OUT:out}/late.jsonl" } } }
    rejected: { output: { file: { path: "${TIDEMARK_OUT:out}/rejected.jsonl" } } }

output:
  redpanda:
    seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
    topic: campaign-revenue
    key: ${! @event_window_id }
