http: { address: "${HTTP_ADDRESS}" }
metrics: { prometheus: {} }
input:
  label: trips
  kafka_franz: { seed_brokers: [ "${KAFKA}" ], topics: [ trips ], consumer_group: golden, checkpoint_limit: 40 }
buffer:
  event_window:
    timestamp_mapping: root = this.pickup_at
    key_mapping: root = this.color
    window: { size: 20m }
    watermark: { max_out_of_orderness: 5m, partitions_from: trips, scope: source }
    aggregates:
      - { name: trips, type: count }
      - { name: revenue, type: sum, mapping: root = this.total_amount }
      - { name: largest_tip, type: max, mapping: root = this.tip_amount }
      - { name: notes, type: collect, mapping: root = this.note }
    late:
      allowed_lateness: 10m
      output: { file: { path: "${OUT}/late", codec: lines } }
    rejected:
      output: { file: { path: "${OUT}/rejected", codec: lines } }
    state: { kafka: { topic: trips-state } }
    emit: { drain_timeout: 1s }
    output: { file: { path: "${OUT}/results", codec: lines } }
output: { drop: {} }
