http: { address: "${HTTP_ADDRESS}" }
metrics: { prometheus: {} }
input:
  label: trips
  kafka_franz: { seed_brokers: [ "${KAFKA}" ], topics: [ trips ], consumer_group: golden, checkpoint_limit: 40 }
buffer:
  event_sql:
    query: |
      CREATE TABLE trips (color STRING, note STRING, total_amount DECIMAL(10, 2), pickup_at TIMESTAMP_LTZ(3),
        WATERMARK FOR pickup_at AS pickup_at - INTERVAL '5' MINUTE);
      CREATE VIEW spans AS SELECT color, window_time, SUM(total_amount) AS revenue, MAX(note) AS note
        FROM TUMBLE(TABLE trips, DESCRIPTOR(pickup_at), INTERVAL '10' MINUTE) GROUP BY color, window_start, window_end, window_time;
      SELECT color, window_time, revenue, CHAR_LENGTH(note) AS note,
        SUM(revenue) OVER (PARTITION BY color ORDER BY window_time ROWS BETWEEN 2 PRECEDING AND CURRENT ROW) AS last_three
      FROM spans;
    watermark: { partitions_from: trips }
    late:
      output: { file: { path: "${OUT}/late", codec: lines } }
    rejected:
      output: { file: { path: "${OUT}/rejected", codec: lines } }
    state: { kafka: { topic: trips-state, repartition_topic: trips-keys } }
    emit: { drain_timeout: 1s }
    output: { file: { path: "${OUT}/results", codec: lines } }
output: { drop: {} }
