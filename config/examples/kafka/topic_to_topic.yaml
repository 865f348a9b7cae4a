# Hourly revenue over all partitions, in one process. Late and unreadable trips
# go to topics of their own. A crash loses nothing and counts nothing twice.
http: { address: "${HTTP_ADDRESS:127.0.0.1:4195}" }
metrics: { prometheus: {} }

input:
  label: trips
  kafka_franz:
    seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
    topics: [ "${TOPIC:trips}" ]
    consumer_group: ${TOPIC:trips}-hourly

buffer:
  event_window:
    timestamp_mapping: root = this.pickup_at
    key_mapping: root = this.color
    window: { size: 1h }
    watermark:
      max_out_of_orderness: 5m
      partitions_from: trips
      idle_timeout: 1m
    aggregates:
      - { name: trips, type: count }
      - { name: revenue, type: sum, mapping: root = this.total_amount }
      - { name: tips, type: sum, mapping: root = this.tip_amount }
    state:
      directory: ${TIDEMARK_OUT:out}/topic_to_topic
    dedupe:
      offset_mapping: root = @kafka_offset
      partition_mapping: root = @kafka_partition
    late:
      output:
        kafka_franz:
          seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
          topic: ${TOPIC:trips}-late
          metadata: { include_prefixes: [ event_window_ ] }
    rejected:
      output:
        kafka_franz:
          seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
          topic: ${TOPIC:trips}-rejected

output:
  kafka_franz:
    seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
    topic: ${TOPIC:trips}-hourly
    key: ${! @event_window_key }
