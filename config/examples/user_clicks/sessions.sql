-- Each user's visits. A visit ends after 30 minutes without a click.

CREATE TABLE user_clicks (
  userId STRING,
  page STRING,
  event_time TIMESTAMP(3),
  WATERMARK FOR event_time AS event_time - INTERVAL '10' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'config/examples/user_clicks/user_clicks.jsonl', 'format' = 'json');

SELECT
  userId,
  SESSION_START(event_time, INTERVAL '30' MINUTE) AS window_start,
  SESSION_END(event_time, INTERVAL '30' MINUTE) AS window_end,
  COUNT(*) AS pv
FROM user_clicks
GROUP BY SESSION(event_time, INTERVAL '30' MINUTE), userId;
