# Attribution on any number of processes, first of two jobs. The join is by customer and the
# totals are by campaign, and a job has only one key, so scale_out_totals.yaml does the sums.
# For Avro or Protobuf topics, add schema_registry_decode under input.processors.
http: { address: "${HTTP_ADDRESS:127.0.0.1:4195}" }

input:
  label: shop
  redpanda:
    seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
    topics: [ clicks, orders ]
    consumer_group: attribution-join
    session_timeout: 10s

buffer:
  event_sql:
    query: |
      CREATE TABLE clicks (customer STRING, campaign STRING, ts TIMESTAMP(3),
        WATERMARK FOR ts AS ts - INTERVAL '30' SECOND, PRIMARY KEY (customer) NOT ENFORCED);
      CREATE TABLE orders (id BIGINT, customer STRING, amount DECIMAL(10, 2), ts TIMESTAMP(3),
        WATERMARK FOR ts AS ts - INTERVAL '30' SECOND);

      SELECT o.id, o.amount, o.ts, COALESCE(c.campaign, 'direct') AS campaign
      FROM orders AS o LEFT JOIN clicks FOR SYSTEM_TIME AS OF o.ts AS c
        ON o.customer = c.customer AND c.ts >= o.ts - INTERVAL '2' HOUR;
    watermark: { partitions_from: shop, idle_timeout: 1m }
    state:
      kafka: { topic: attribution-state, repartition_topic: attribution-by-customer }
    output:
      redpanda:
        seed_brokers: [ "${KAFKA:127.0.0.1:9092}" ]
        topic: attributed
        key: ${! @event_window_source } # Keeps the rows of one key partition in order.
        metadata: { include_prefixes: [ event_window_ ] }

# Late and unreadable events.
output:
  stdout: {}
