# Sums the rows of scale_out_join.yaml by campaign and hour, in one process.
http: { address: "${HTTP_ADDRESS:127.0.0.1:4196}" }

input:
  redpanda:
    seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
    topics: [ attributed ]
    consumer_group: attribution-totals

buffer:
  event_window:
    timestamp_mapping: root = this.ts
    key_mapping: root = this.campaign
    window: { size: 1h }
    watermark:
      mapping: root = @event_window_complete_until
      source_mapping: root = @event_window_source
      expected_sources: ${PARTITIONS:6} # Those of the topic attribution-by-customer.
    aggregates:
      - { name: revenue, type: sum, mapping: root = this.amount }
    dedupe:
      id_mapping: root = @event_window_id # After a crash, the join may send a row again.
      keep_for: 1d
    state: { directory: "${TIDEMARK_OUT:out}/attribution_totals" }
    output:
      redpanda:
        seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
        topic: campaign-totals
        key: ${! @event_window_key }

# Late and unreadable rows.
output:
  stdout: {}
