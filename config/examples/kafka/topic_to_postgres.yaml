# Hourly revenue in a table. The highest revision of a window wins, so a repeated
# or corrected result is harmless. With session windows, the rows that a result
# replaces are deleted in the same statement.
http: { address: "${HTTP_ADDRESS:127.0.0.1:4195}" }
metrics: { prometheus: {} }

input:
  label: trips
  kafka_franz:
    seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
    topics: [ "${TOPIC:trips}" ]
    consumer_group: ${TOPIC:trips}-table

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
      directory: ${TIDEMARK_OUT:out}/topic_to_postgres
    dedupe:
      offset_mapping: root = @kafka_offset
      partition_mapping: root = @kafka_partition
    late:
      allowed_lateness: 1d
    output:
      sql_raw:
        driver: postgres
        dsn: ${POSTGRES_DSN:postgres://127.0.0.1/postgres}
        init_statement: |
          CREATE TABLE IF NOT EXISTS hourly_revenue (
            window_id text PRIMARY KEY, window_start timestamptz, window_end timestamptz, color text,
            trips bigint, revenue numeric, tips numeric, revision bigint
          )
        query: |
          WITH replaced AS (DELETE FROM hourly_revenue WHERE window_id = ANY($9))
          INSERT INTO hourly_revenue VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
          ON CONFLICT (window_id) DO UPDATE
          SET trips = excluded.trips, revenue = excluded.revenue, tips = excluded.tips, revision = excluded.revision
          WHERE excluded.revision > hourly_revenue.revision
        args_mapping: |
          root = [
            this.window_id, this.window_start, this.window_end, this.key,
            this.trips, this.revenue, this.tips, this.revision, this.replaces,
          ]

# Late and unreadable trips.
output:
  stdout: {}
