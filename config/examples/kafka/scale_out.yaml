# Hourly revenue over all partitions. Run as many of these as you like: events go
# by key through the repartition topic, and windows move with their key partition.
http: { address: "${HTTP_ADDRESS:127.0.0.1:4195}" }
metrics: { prometheus: {} }

input:
  label: trips
  kafka_franz:
    seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
    topics: [ "${TOPIC:trips}" ]
    consumer_group: ${TOPIC:trips}-revenue
    session_timeout: 10s

buffer:
  event_window:
    timestamp_mapping: root = this.pickup_at
    key_mapping: root = this.color
    window: { size: 1h }
    watermark:
      max_out_of_orderness: 1h
      partitions_from: trips
    aggregates:
      - { name: trips, type: count }
      - { name: revenue, type: sum, mapping: root = this.total_amount }
      - { name: tips, type: sum, mapping: root = this.tip_amount }
    state:
      kafka:
        topic: ${TOPIC:trips}-revenue-state
        repartition_topic: ${TOPIC:trips}-by-color
    output:
      kafka_franz:
        seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
        topic: ${TOPIC:trips}-revenue
        key: ${! this.key }

# Late and unreadable trips.
output:
  kafka_franz:
    seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
    topic: ${TOPIC:trips}-${! @event_window_kind }
