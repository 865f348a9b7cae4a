SET 'table.local-time-zone' = 'America/New_York';
CREATE TABLE samples (
  id INT, t TINYINT, i INT, j INT, b BIGINT, d DECIMAL(10, 2), e DECIMAL(6, 3), w DECIMAL(38, 9), f FLOAT, x DOUBLE,
  s STRING, u STRING, num STRING, ok BOOLEAN, dt DATE, tm TIME, ts TIMESTAMP(3), ts2 TIMESTAMP(3), lt TIMESTAMP_LTZ(3),
  js STRING, arr ARRAY<INT>, m MAP<STRING, INT>, r ROW<p INT, q STRING>
) WITH ('connector' = 'filesystem', 'path' = 'samples.jsonl', 'format' = 'json');
