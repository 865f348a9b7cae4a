package sql_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/sql"
)

var shopRows = map[string][]string{
	"clicks": {click("a", "search", "09:30"), click("b", "video", "10:10"), click("a", "mail", "11:00"), click("c", "video", "12:05")},
	"orders": {
		order(1, "a", "10:00"), order(2, "b", "10:20"), order(3, "a", "10:50"), order(4, "a", "11:10"),
		`{"id":5,"ts":` + at("11:30") + `}`,
	},
	"payments": {payment(1, "a", "10:05"), payment(3, "a", "11:05"), `{"id":5,"ts":` + at("11:31") + `}`, payment(2, "b", "13:00")},
}

const countsByHour = `
CREATE VIEW c AS SELECT window_start, window_end, COUNT(*) AS n FROM TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' HOUR) GROUP BY window_start, window_end;
CREATE VIEW o AS SELECT window_start, window_end, COUNT(*) AS n FROM ` + hourly + ` GROUP BY window_start, window_end;
CREATE VIEW p AS SELECT window_start, window_end, COUNT(*) AS n FROM TUMBLE(TABLE payments, DESCRIPTOR(ts), INTERVAL '1' HOUR) GROUP BY window_start, window_end;
`

// pasted has scripts as Flink's users write them, and the values of their rows on shopRows, in any order.
var pasted = []struct{ name, script, rows string }{
	{"a session's statements, hints and catalogs", `
		USE CATALOG hive; CREATE DATABASE IF NOT EXISTS shop; USE shop; ADD JAR '/kafka.jar'; DROP TABLE IF EXISTS sink;
		CREATE TEMPORARY TABLE IF NOT EXISTS hive.shop.sink (id BIGINT COMMENT 'key', who STRING, day STRING)
		  PARTITIONED BY (day) WITH ('connector' = 'print');
		EXECUTE STATEMENT SET BEGIN
		INSERT INTO sink (who, id) SELECT /*+ STATE_TTL('orders' = '1d') */ shop.orders.customer, ` + "`id`" + `
		FROM hive.shop.orders /*+ OPTIONS('scan.startup.mode' = 'earliest-offset') */ WHERE (id, customer) IN ((1, 'a'), (2, 'a'), (5, 'a'));
		END;`, "1 a null"},
	{"a sink that is like its source", `
		CREATE TABLE sink WITH ('connector' = 'print') LIKE orders (EXCLUDING ALL);
		INSERT INTO sink SELECT * FROM orders WHERE amount BETWEEN SYMMETRIC 25 AND 15`, "2 b 20 10:20"},
	{"a table made of its query", `
		CREATE TABLE sink WITH ('connector' = 'print') AS
		SELECT CASE id WHEN 1, 2 THEN 'low' WHEN 3 THEN 'mid' END, JSON_OBJECT('id' VALUE id) IS JSON
		FROM orders WHERE customer SIMILAR TO '(a|c)'`, "low true; mid true; null true"},
	{"the fields of a ROW", `
		SELECT v.r.*, r.who FROM (SELECT CAST((id, customer) AS ROW<id BIGINT, who STRING>) AS r FROM orders) v WHERE r.id = 2`, "2 b b"},
	{"named arguments and an offset", `
		SELECT window_start, COUNT(DISTINCT customer), SUM(amount) FILTER (WHERE customer = 'a')
		FROM TABLE(TUMBLE(DATA => TABLE orders, TIMECOL => DESCRIPTOR(ts), SIZE => INTERVAL '60' MINUTES, ` + "`OFFSET`" + ` => INTERVAL '-30' MINUTE))
		GROUP BY (window_start, window_end)`, "09:30 2 10; 10:30 1 70; 11:30 0 null"},
	{"a comma join", `
		SELECT o.id FROM orders o, payments p WHERE o.id = p.id AND o.ts BETWEEN p.ts - INTERVAL '15' MINUTE AND p.ts`, "1; 3; 5"},
	{"a bound by TIMESTAMPDIFF, and keys that may be null", `
		SELECT o.id, p.id FROM orders o JOIN payments p
		ON o.customer IS NOT DISTINCT FROM p.customer AND TIMESTAMPDIFF(MINUTE, o.ts, p.ts) BETWEEN 0 AND 5`, "1 1; 5 5"},
	{"a self join", `
		SELECT a.id, b.id FROM orders a JOIN orders b ON a.customer = b.customer AND b.ts > a.ts AND b.ts <= TIMESTAMPADD(MINUTE, 50, a.ts)`, "1 3; 3 4"},
	{
		"a temporal join after an outer join, and then a window", `
		WITH unpaid AS (
		  SELECT o.* FROM orders o LEFT OUTER JOIN payments p ON o.id = p.id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '10' MINUTE WHERE p.id IS NULL),
		credited AS (
		  SELECT u.amount, u.ts, c.campaign FROM unpaid u JOIN clicks FOR SYSTEM_TIME AS OF u.ts c ON u.customer = c.customer)
		SELECT TUMBLE_END(ts, INTERVAL '1' HOUR), campaign, SUM(amount) FROM credited GROUP BY campaign, TUMBLE(ts, INTERVAL '1' HOUR)`,
		"11:00 video 20; 11:00 search 30; 12:00 mail 40",
	},
	{"a versioned view", `
		CREATE VIEW latest AS SELECT customer, id, ts FROM (
		  SELECT *, ROW_NUMBER() OVER (PARTITION BY customer ORDER BY ts DESC) AS rownum FROM orders) WHERE rownum = 1;
		SELECT p.id, l.id FROM payments p LEFT JOIN latest FOR SYSTEM_TIME AS OF p.ts AS l ON p.customer = l.customer`, "1 1; 3 3; 5 null; 2 2"},
	{"OVER by the right time of a join, and a sort", `
		SELECT o.id, SUM(o.amount) OVER w, LAG(o.id) OVER w
		FROM orders o JOIN payments p ON o.id = p.id AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '3' HOUR
		WINDOW w AS (ORDER BY p.ts) ORDER BY o.ts`, "1 10 null; 2 60 5; 3 40 1; 5 40 3"},
	{"the hottest key of each window", `
		WITH counts AS (
		  SELECT customer, COUNT(*) AS num, window_start AS starttime, window_end AS endtime
		  FROM TABLE(HOP(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' HOUR, INTERVAL '2' HOUR)) GROUP BY customer, window_start, window_end)
		SELECT counts.endtime, customer, num FROM counts
		JOIN (SELECT MAX(num) AS maxn, starttime, endtime FROM counts GROUP BY starttime, endtime) AS top
		ON counts.starttime = top.starttime AND top.endtime = counts.endtime AND num >= maxn`, "11:00 a 2; 12:00 a 3; 13:00 a 1; 13:00 null 1"},
	{"rows against their window's maximum", `
		SELECT o.id FROM orders o JOIN (
		  SELECT MAX(amount) AS most, TUMBLE_ROWTIME(ts, INTERVAL '1' HOUR) AS ts FROM orders GROUP BY TUMBLE(ts, INTERVAL '1' HOUR)) m
		ON o.amount = m.most WHERE o.ts BETWEEN m.ts - INTERVAL '1' HOUR AND m.ts`, "3; 4"},
	{"sessions joined on their bounds", `
		WITH s AS (SELECT customer, SESSION_START(ts, INTERVAL '30' MINUTE) s, SESSION_END(ts, INTERVAL '30' MINUTE) e, COUNT(*) n, SUM(amount) total
		  FROM orders GROUP BY customer, SESSION(ts, INTERVAL '30' MINUTE))
		SELECT a.s, a.e, b.total FROM s a JOIN s b ON a.s = b.s AND a.e = b.e AND a.customer = b.customer WHERE a.n > 1`, "10:50 11:40 70"},
	{
		"three full joins of windows", countsByHour + `
		SELECT COALESCE(c.window_start, o.window_start, p.window_start), c.n, o.n, p.n
		FROM c FULL JOIN o ON c.window_start = o.window_start AND c.window_end = o.window_end
		FULL JOIN p ON COALESCE(c.window_start, o.window_start) = p.window_start AND COALESCE(c.window_end, o.window_end) = p.window_end`,
		"09:00 1 null null; 10:00 1 3 1; 11:00 1 2 2; 12:00 1 null null; 13:00 null null 1",
	},
	{"a full join of windows, grouped again", `
		SELECT window_start, COUNT(o.id), COUNT(p.id), COUNT(*)
		FROM ` + hourly + ` o FULL JOIN TUMBLE(TABLE payments, DESCRIPTOR(ts), INTERVAL '1' HOUR) p USING (window_start, window_end, id)
		GROUP BY window_start, window_end`, "10:00 3 1 3; 11:00 2 2 3; 13:00 0 1 1"},
	{"a full join of windows, ranked", `
		SELECT ws, id FROM (
		  SELECT COALESCE(o.window_start, p.window_start) AS ws, COALESCE(o.window_end, p.window_end) AS we, COALESCE(o.id, p.id) AS id
		  FROM ` + hourly + ` o FULL JOIN TUMBLE(TABLE payments, DESCRIPTOR(ts), INTERVAL '1' HOUR) p
		  ON o.id = p.id AND o.window_start = p.window_start AND o.window_end = p.window_end)
		QUALIFY ROW_NUMBER() OVER (PARTITION BY ws, we ORDER BY id) = 1`, "10:00 1; 11:00 3; 13:00 2"},
	{"bounds from either side of a join", countsByHour + `
		SELECT o.window_start, c.n + o.n + p.n FROM c JOIN o ON c.window_start = o.window_start AND c.window_end = o.window_end
		JOIN p ON o.window_start = p.window_start AND c.window_end = p.window_end`, "10:00 5; 11:00 5"},
	{"event-time order after a full join of windows", `
		SELECT FIRST_VALUE(COALESCE(o.id, -p.id)), LAST_VALUE(COALESCE(o.id, -p.id))
		FROM ` + hourly + ` o FULL JOIN TUMBLE(TABLE payments, DESCRIPTOR(ts), INTERVAL '1' HOUR) p USING (window_start, window_end, id)
		GROUP BY window_start, window_end`, "1 3; -3 5; -2 -2"},
	{"event-time order after a union of windows", `
		SELECT LISTAGG(what, '') FROM (
		  SELECT 'o' AS what, window_start, window_end FROM ` + hourly + ` UNION ALL
		  SELECT 'p', window_start, window_end FROM TUMBLE(TABLE payments, DESCRIPTOR(ts), INTERVAL '1' HOUR))
		GROUP BY window_start, window_end`, "opoo; poop; p"},
	{
		"first rows of a union, joined", `
		WITH firsts AS (SELECT * FROM (
		  SELECT customer, ts FROM clicks UNION ALL SELECT customer, ts FROM payments)
		  QUALIFY ROW_NUMBER() OVER (PARTITION BY customer ORDER BY ts) = 1)
		SELECT f.customer, o.id FROM orders o RIGHT JOIN firsts f ON o.customer = f.customer AND o.ts BETWEEN f.ts AND f.ts + INTERVAL '1' HOUR`,
		"a 1; b 2; null null; c null",
	},
}

var (
	punctuation = regexp.MustCompile(`"[^"]*":|2025-06-27T|[{}"]`)
	seconds     = regexp.MustCompile(`(\d\d:\d\d):00\.000`)
)

// values gives rows as pasted has them.
func values(rows []string) (short []string) {
	for _, row := range rows {
		row = seconds.ReplaceAllString(punctuation.ReplaceAllString(row, ""), "$1")
		short = append(short, strings.ReplaceAll(row, ",", " "))
	}
	return short
}

func TestScriptsAsFlinksUsersWriteThem(t *testing.T) {
	for _, c := range pasted {
		t.Run(c.name, func(t *testing.T) {
			for seed := range uint64(6) {
				got := replay(newRig(t, shop+c.script), func(table string) []string { return shopRows[table] }, seed)
				require.ElementsMatch(t, strings.Split(c.rows, "; "), values(got), "seed %d", seed)
			}
		})
	}
}

func TestATableCopiesWhatLikeDoesNotExclude(t *testing.T) {
	const base = `CREATE TABLE base (n INT, m AS n + 1, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ('topic' = 'a', 'format' = 'json');`
	query, err := sql.Compile(base + `CREATE TABLE t (WATERMARK FOR ts AS ts - INTERVAL '1' SECOND) WITH ('topic' = 'b') LIKE base; SELECT * FROM t`)
	require.NoError(t, err)
	assert.Len(t, query.Columns, 3)
	assert.Equal(t, "1s", query.Tables[0].Delay.String())
	assert.Equal(t, map[string]string{"topic": "b", "format": "json"}, query.Tables[0].Options)

	query, err = sql.Compile(base + `CREATE TABLE t LIKE base (EXCLUDING ALL INCLUDING WATERMARKS); SELECT * FROM t`)
	require.NoError(t, err)
	assert.Len(t, query.Columns, 2)
	assert.Equal(t, 1, query.Tables[0].TimeColumn)
	assert.Empty(t, query.Tables[0].Options)
}

func TestWhatHasNoEffectIsSaid(t *testing.T) {
	query, err := sql.Compile(`SET 'table.exec.state.tll' = '1 h'; CREATE TABLE t (n INT) WITH ('format' = 'debezium-json'); SELECT n FROM t`)
	require.NoError(t, err)
	require.Len(t, query.Warnings, 2)
	assert.Contains(t, query.Warnings[0], "Did you mean 'table.exec.state.ttl'?")
	assert.Contains(t, query.Warnings[1], "each message is one new row")
}

func TestAnInsertKeepsTheOrderOfItsQuery(t *testing.T) {
	query, err := sql.Compile(shop + `CREATE TABLE sink (amount DOUBLE); INSERT INTO sink SELECT amount FROM orders ORDER BY ts`)
	require.NoError(t, err)
	assert.True(t, query.Sorted)
}

func TestAReportIsOrderedByItsWindowsBounds(t *testing.T) {
	const counted = `SELECT window_start, customer, COUNT(*) AS n FROM %s GROUP BY window_start, window_end, customer ORDER BY %s`
	for script, want := range map[string]string{
		fmt.Sprintf(counted, hourly, "window_start, n"):                     "10:00 b 1; 10:00 a 2; 11:00 null 1; 11:00 a 1",
		fmt.Sprintf(counted, hourly, "1, customer DESC"):                    "10:00 b 1; 10:00 a 2; 11:00 a 1; 11:00 null 1",
		fmt.Sprintf(counted, hourly, "window_end, COUNT(*) DESC, customer"): "10:00 a 2; 10:00 b 1; 11:00 null 1; 11:00 a 1",
		fmt.Sprintf(counted, "CUMULATE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' HOUR, INTERVAL '2' HOUR)", "window_start, window_end, customer"): "10:00 a 2; 10:00 b 1; 10:00 null 1; 10:00 a 3; 10:00 b 1",
		`SELECT SESSION_END(ts, INTERVAL '1' HOUR) AS e, customer FROM orders GROUP BY customer, SESSION(ts, INTERVAL '1' HOUR) ORDER BY e`:        "11:20 b; 12:10 a; 12:30 null",
		countsByHour + `SELECT window_start, c.n, p.n FROM c FULL JOIN p USING (window_start, window_end) ORDER BY window_start`:                   "09:00 1 null; 10:00 1 1; 11:00 1 2; 12:00 1 null; 13:00 null 1",
		countsByHour + `SELECT * FROM c UNION ALL SELECT * FROM o ORDER BY window_start, n DESC`:                                                   "09:00 10:00 1; 10:00 11:00 3; 10:00 11:00 1; 11:00 12:00 2; 11:00 12:00 1; 12:00 13:00 1",
	} {
		for seed := range uint64(3) {
			got := replay(newRig(t, shop+script), func(table string) []string { return shopRows[table] }, seed)
			require.Equal(t, strings.Split(want, "; "), values(got), "%s, seed %d", script, seed)
		}
	}
}

func TestAnOrderedReportIsOutAsSoonAsItsWindowHasClosed(t *testing.T) {
	r := newRig(t, `CREATE TABLE orders (ts TIMESTAMP(3), WATERMARK FOR ts AS ts);
		SELECT COUNT(*) FROM `+hourly+` GROUP BY window_start, window_end ORDER BY window_start`)
	r.send("orders", order(1, "a", "10:00"), order(2, "a", "11:00"))
	assert.Equal(t, []string{"1"}, values(r.take()))
}

func TestAConditionThatFailsBeforeItsJoinNamesItsClause(t *testing.T) {
	const joined = `SELECT o.id FROM orders o JOIN payments p ON o.ts = p.ts `
	for conditions, clause := range map[string]string{
		"AND 1 / o.id > 0": "ON", "WHERE 1 / o.id > 0": "WHERE", "AND 1 / o.id > 0 WHERE o.amount > 0": "ON or WHERE",
	} {
		assert.Regexp(t, "^"+clause+": division by zero", newRig(t, shop+joined+conditions).offer("orders", order(0, "a", "10:00")))
	}
}
