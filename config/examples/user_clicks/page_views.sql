-- Page views every five minutes.

CREATE TABLE user_clicks (
  userId STRING,
  page STRING,
  event_time TIMESTAMP(3),
  WATERMARK FOR event_time AS event_time - INTERVAL '10' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'config/examples/user_clicks/user_clicks.jsonl', 'format' = 'json');

SELECT
  TUMBLE_START(event_time, INTERVAL '5' MINUTE) AS window_start,
  TUMBLE_END(event_time, INTERVAL '5' MINUTE) AS window_end,
  COUNT(*) AS pv
FROM user_clicks
GROUP BY TUMBLE(event_time, INTERVAL '5' MINUTE);
