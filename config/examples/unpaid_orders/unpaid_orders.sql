-- Finds each order that has no payment within 15 minutes. It comes out when both
-- tables' watermarks have passed the end of those minutes.

CREATE TABLE orders (
  id BIGINT,
  amount DECIMAL(10, 2),
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '30' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'config/examples/unpaid_orders/orders.jsonl', 'format' = 'json');

CREATE TABLE payments (
  order_id BIGINT,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '30' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'config/examples/unpaid_orders/payments.jsonl', 'format' = 'json');

SELECT o.id, o.amount, o.ts + INTERVAL '15' MINUTE AS due
FROM orders AS o
LEFT JOIN payments AS p
  ON o.id = p.order_id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '15' MINUTE
WHERE p.order_id IS NULL;
