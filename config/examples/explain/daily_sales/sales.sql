CREATE TABLE orders (
  ordered_at TIMESTAMP(3), shop STRING, amount DECIMAL(10, 2),
  WATERMARK FOR ordered_at AS ordered_at - INTERVAL '1' HOUR
) WITH ('connector' = 'filesystem', 'path' = 'orders.csv', 'format' = 'csv');

SELECT window_start, shop, SUM(amount) AS revenue
FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(ordered_at), INTERVAL '1' DAY))
GROUP BY window_start, window_end, shop;
