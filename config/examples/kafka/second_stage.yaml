# Adds up the deltas of first_stage.yaml into one total for each hour and color.
http: { address: "${HTTP_ADDRESS:127.0.0.1:4196}" }
metrics: { prometheus: {} }

input:
  kafka_franz:
    seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
    topics: [ "${TOPIC:trips}-deltas" ]
    consumer_group: ${TOPIC:trips}-totals

buffer:
  event_window:
    timestamp_mapping: root = this.window_start
    key_mapping: root = this.key
    window: { size: 1h }
    watermark:
      mapping: root = @event_window_complete_until # A header that the first stage writes.
      source_mapping: root = @event_window_source
      expected_sources: ${PARTITIONS:6} # Those of the first stage's input.
    aggregates:
      - { name: trips, type: sum, mapping: root = this.trips }
      - { name: revenue, type: sum, mapping: root = this.revenue }
      - { name: tips, type: sum, mapping: root = this.tips }
    state:
      directory: ${TIDEMARK_OUT:out}/second_stage
    dedupe:
      id_mapping: root = [ this.window_id, this.revision ]
      keep_for: 1d # A repeat that is older still is late, and is not counted either.
    output:
      kafka_franz:
        seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
        topic: ${TOPIC:trips}-totals
        key: ${! @event_window_key }

# Late and unreadable deltas.
output:
  stdout: {}
