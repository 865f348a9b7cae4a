-- Credits each order to its customer's last click of the two hours before it,
-- and then sums revenue by campaign and hour.
--
-- A click at 15:00 earns an order at 17:00 (101). One at 18:00 does not (103),
-- and nor does one at 14:59 (104).

CREATE TABLE clicks (
  customer STRING,
  campaign STRING,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '30' SECOND,
  PRIMARY KEY (customer) NOT ENFORCED -- A customer's click replaces the one before it.
) WITH ('connector' = 'filesystem', 'path' = 'config/examples/attribution/clicks.jsonl', 'format' = 'json');

CREATE TABLE orders (
  id BIGINT,
  customer STRING,
  amount DECIMAL(10, 2),
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '30' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'config/examples/attribution/orders.jsonl', 'format' = 'json');

-- An order is here as soon as both tables' watermarks have passed it.
-- To see each one then, end the script with SELECT * FROM attributed.
CREATE VIEW attributed AS
SELECT o.id, o.amount, o.ts, COALESCE(c.campaign, 'direct') AS campaign
FROM orders AS o
LEFT JOIN clicks FOR SYSTEM_TIME AS OF o.ts AS c
  ON o.customer = c.customer AND c.ts >= o.ts - INTERVAL '2' HOUR;

SELECT window_start, campaign, SUM(amount) AS revenue, ARRAY_AGG(id) AS orders
FROM TABLE(TUMBLE(TABLE attributed, DESCRIPTOR(ts), INTERVAL '1' HOUR))
GROUP BY window_start, window_end, campaign;
