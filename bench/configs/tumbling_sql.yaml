# tumbling.yaml as a query.
#   EVENTS=events.jsonl RESULTS=results.jsonl connect run bench/configs/tumbling_sql.yaml
http:
  enabled: false

input:
  file:
    paths: [ "${EVENTS}" ]
    scanner:
      line_chunks: {}

buffer:
  event_sql:
    unarchive: lines
    query: |
      CREATE TABLE events (ts TIMESTAMP(3), `user` STRING, amount DECIMAL(10, 2),
        WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);

      SELECT window_start, window_end, `user` AS `key`,
        COUNT(*) AS `count`, SUM(amount) AS `sum`, MIN(amount) AS `min`, MAX(amount) AS `max`
      FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '60' SECOND))
      GROUP BY `user`, window_start, window_end;
    emit:
      archive: lines
      on_shutdown: flush

output:
  file:
    path: ${RESULTS}
