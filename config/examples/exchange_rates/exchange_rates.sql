-- Converts each order at the exchange rate of its moment. An order from before
-- its currency's first rate has no amount in euros.

CREATE TABLE orders (
  id BIGINT,
  currency STRING,
  amount DECIMAL(10, 2),
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '30' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'config/examples/exchange_rates/orders.jsonl', 'format' = 'json');

CREATE TABLE rates (
  currency STRING,
  to_euro DECIMAL(10, 6),
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND,
  PRIMARY KEY (currency) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'config/examples/exchange_rates/rates.jsonl', 'format' = 'json');

SELECT o.id, o.currency, o.amount, ROUND(o.amount * r.to_euro, 2) AS euros
FROM orders AS o
LEFT JOIN rates FOR SYSTEM_TIME AS OF o.ts AS r
  ON o.currency = r.currency AND r.ts >= o.ts - INTERVAL '7' DAY; -- An older rate is dropped.
