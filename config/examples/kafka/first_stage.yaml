# Hourly revenue of each partition. Run as many of these as there are partitions:
# windows move with their partition, through a changelog topic. Results are
# deltas, which second_stage.yaml adds up.
http: { address: "${HTTP_ADDRESS:127.0.0.1:4195}" }
metrics: { prometheus: {} }

input:
  label: trips
  kafka_franz:
    seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
    topics: [ "${TOPIC:trips}" ]
    consumer_group: ${TOPIC:trips}-deltas
    session_timeout: 10s

buffer:
  event_window:
    timestamp_mapping: root = this.pickup_at
    key_mapping: root = this.color
    window: { size: 1h }
    watermark:
      max_out_of_orderness: 5m
      partitions_from: trips
      scope: source
    aggregates:
      - { name: trips, type: count }
      - { name: revenue, type: sum, mapping: root = this.total_amount }
      - { name: tips, type: sum, mapping: root = this.tip_amount }
    state:
      kafka:
        topic: ${TOPIC:trips}-state
    late:
      allowed_lateness: 1h
    emit: { mode: delta }
    output:
      kafka_franz:
        seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
        topic: ${TOPIC:trips}-deltas
        key: ${! @event_window_source } # Keeps each source's results in order.
        metadata: { include_prefixes: [ event_window_ ] }

# Late and unreadable trips.
output:
  kafka_franz:
    seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
    topic: ${TOPIC:trips}-${! @event_window_kind }
