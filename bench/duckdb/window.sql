-- ../queries/window.sql in DuckDB's dialect.
--   EVENTS=events.jsonl RESULTS=results.jsonl duckdb -f bench/duckdb/window.sql
SET autoinstall_known_extensions = false;
SET threads = 2;
SET preserve_insertion_order = false;

COPY (
  SELECT "user", date_trunc('minute', ts) AS window_start, COUNT(*) AS page_views, SUM(amount * 1.2) AS gross,
    COUNT(*) FILTER (WHERE page LIKE '/products/%') AS product_views
  FROM read_json(getenv('EVENTS'), format = 'newline_delimited',
    columns = {ts: 'TIMESTAMP', "user": 'VARCHAR', region: 'VARCHAR', page: 'VARCHAR', amount: 'DECIMAL(10, 2)'})
  WHERE region <> 'sa-east-1'
  GROUP BY ALL
) TO (getenv('RESULTS')) (FORMAT json);
