package sql_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/sql"
)

// mistakes has scripts that follow the shop's tables, with ▸ where the caret must be,
// and a part of what is said of each: first the problem, and then the way out.
var mistakes = []struct{ script, problem, fix string }{
	{"SELECT ▸amuont FROM orders", "unknown column amuont", "Did you mean amount?"},
	{"SELECT ▸Amount FROM orders", "unknown column Amount", "case-sensitive"},
	{"SELECT id FROM ▸order_s", "unknown table order_s", "Did you mean orders?"},
	{"SELECT ▸UPPR(customer) FROM orders", "unknown function UPPR", "Did you mean UPPER?"},
	{"SELECT ▸orders.id FROM orders AS o", "unknown table orders", "alias"},
	{"SELECT id,\n  amount,\n▸FROM orders", "cannot stand here", "Remove the comma"},
	{"SELECT id amount ▸customer FROM orders", "expected FROM", "missing comma"},
	{"SELECT id FROM orders WHERE customer = ▸\"a\"", "unexpected", "single quotes"},
	{"SELECT id FROM orders WHERE customer = ▸‘a’", "unexpected", "straight quotes"},
	{"SELECT id FROM orders WHERE customer = ▸'a", "unexpected", "never ends"},
	{"SELECT id FROM orders WHERE id ▸== 1", "unexpected", "single ="},
	{"SELECT id▸::STRING FROM orders", "unexpected", "CAST(value AS type)"},
	{"SELECT id AS ▸order FROM orders", "expected a name", "`order`"},
	{"SELECT CASE WHEN id > 1 THEN 1 ▸FROM orders", "expected END", "Close the CASE"},
	{"SELECT ts + INTERVAL '5 MINUTE' ▸FROM orders", "expected a word", "unit after the quotes"},
	{"CREATE TABLE t (n INT)\n▸SELECT n FROM t", "cannot stand here", "semicolon"},
	{"CREATE TABLE t (n ▸TEXT); SELECT n FROM t", "unknown type TEXT", "Write STRING"},
	{"CREATE TABLE t (n BIGINT, WATERMARK FOR ▸n AS n); SELECT n FROM t", "needs a timestamp", "TO_TIMESTAMP_LTZ(n, 3)"},
	{"CREATE TABLE t (ts TIMESTAMP(3) ▸WITH TIME ZONE); SELECT ts FROM t", "WITH TIME ZONE", "TIMESTAMP_LTZ(3)"},
	{"CREATE TABLE t (ts TIMESTAMP(3)); SELECT * FROM TUMBLE(TABLE t, DESCRIPTOR(▸ts), INTERVAL '1' HOUR)", "needs a time attribute", "WATERMARK FOR ts"},
	{"CREATE TABLE t (n INT, p AS ▸PROCTIME()); SELECT * FROM t", "PROCTIME is not supported", "If a * selects p"},
	{"SET ▸table.local-time-zone = UTC", "expected 'key' = 'value'", "Write SET 'key' = 'value'"},
	{"SET ▸'table.local-time-zone' = 'Berlin'; SELECT id FROM orders", "unknown time zone", "Europe/Berlin"},
	{"▸CREATE FUNCTION f AS 'F'", "CREATE FUNCTION is not supported", "mapping"},
	{"DROP TABLE ▸orders; SELECT id FROM orders", "is dropped", "Remove both"},
	{"SELECT id FROM orders; ▸SELECT id FROM payments", "a statement follows the query", "UNION ALL"},
	{"CREATE TABLE t (id BIGINT); INSERT INTO t ▸SELECT id, amount FROM orders", "has 2 columns, and t takes 1", "one value for each of id"},
	{"SELECT customer, COUNT(*) FROM orders GROUP BY ▸customer", "has no window", "TUMBLE(TABLE t"},
	{"SELECT ▸SUM(amount) FROM orders", "has no window", "OVER (ORDER BY ts)"},
	{"SELECT COUNT(*) FROM " + hourly + " GROUP BY ▸window_start", "has no window", "both window_start and window_end"},
	{"SELECT ▸customer FROM " + hourly + " GROUP BY window_start, window_end", "neither in GROUP BY", "Add it to GROUP BY"},
	{"SELECT COUNT(*) AS n FROM " + hourly + " GROUP BY window_start, window_end HAVING ▸n > 1", "unknown column n", "Repeat the expression"},
	{"SELECT id FROM orders WHERE ▸SUM(amount) > 1", "cannot stand in WHERE", "HAVING"},
	{"SELECT * FROM TUMBLE(▸orders, DESCRIPTOR(ts), INTERVAL '1' HOUR)", "needs the word TABLE", "TUMBLE(TABLE t"},
	{"SELECT * FROM ▸HOP(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' HOUR)", "lacks its SIZE", "INTERVAL '5' MINUTE, INTERVAL '1' HOUR"},
	{"SELECT ▸TUMBLE_END(ts, INTERVAL '2' HOUR) FROM orders GROUP BY TUMBLE(ts, INTERVAL '1' HOUR)", "matches no window", "same arguments"},
	{"SELECT 1 FROM " + hourly + " GROUP BY window_start, window_end, ▸GROUPING SETS ((id), ())", "GROUPING SETS is not supported", "UNION ALL"},
	{"SELECT o.id FROM orders o ▸JOIN payments p ON o.id = p.id", "no time bound", "p.ts BETWEEN o.ts"},
	{"SELECT o.id FROM orders o ▸JOIN payments p ON o.id = p.id AND p.ts >= o.ts", "one side only", "p.ts BETWEEN o.ts"},
	{"SELECT ▸id FROM orders o JOIN payments p ON o.ts = p.ts", "more than one table", "o.id or p.id"},
	{"SELECT 1 FROM orders o JOIN ▸payments FOR SYSTEM_TIME AS OF o.ts p ON o.id = p.id", "needs a primary key", "NOT ENFORCED"},
	{"SELECT 1 FROM orders o ▸JOIN clicks FOR SYSTEM_TIME AS OF o.ts c ON o.customer = c.campaign", "whole primary key", "equality on customer"},
	{"SELECT 1 FROM " + hourly + " a ▸JOIN " + hourly + " b ON a.window_end = b.window_end", "no time bound", "both window bounds"},
	{"SELECT id FROM orders WHERE id IN (▸SELECT id FROM payments)", "cannot stand here", "LEFT JOIN and IS NULL"},
	{"SELECT id FROM orders CROSS JOIN ▸UNNEST(items)", "UNNEST is not supported", "unarchive"},
	{"SELECT id FROM orders ORDER BY ▸amount DESC", "must start with a time attribute", "ROW_NUMBER()"},
	{"SELECT id FROM " + hourly + " ORDER BY ▸window_start DESC", "or a window's bound, ascending", "ROW_NUMBER()"},
	{"SELECT id FROM SESSION(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' HOUR) ORDER BY ▸window_start", "differ in length", "the window's end"},
	{"SELECT id FROM CUMULATE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' HOUR, INTERVAL '1' DAY) ORDER BY ▸window_start, id", "differ in length", "the window's end"},
	{
		"SELECT * FROM " + hourly + " UNION ALL SELECT * FROM TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' DAY) ORDER BY ▸window_start",
		"differ in length", "the window's end",
	},
	{"SELECT o.id FROM orders o ▸JOIN payments p ON p.ts BETWEEN o.ts AND o.ts + INTERVAL '1' MONTH", "on one side only", "one in days"},
	{"SELECT id FROM orders ▸LIMIT 10", "LIMIT is not supported", "ROW_NUMBER()"},
	{"SELECT id FROM orders ▸UNION SELECT id FROM payments", "keep every row for ever", "UNION ALL"},
	{"▸SELECT DISTINCT customer FROM orders", "needs a window", "ROW_NUMBER()"},
	{"SELECT ROW_NUMBER() OVER (PARTITION BY customer ORDER BY ▸ts DESC) FROM orders", "never final", "FOR SYSTEM_TIME AS OF"},
	{"SELECT ROW_NUMBER() OVER (PARTITION BY window_end ORDER BY ▸amount) FROM " + hourly, "not partitioned by its window", "both window_start and window_end"},
	{"SELECT ▸LEAD(id) OVER (ORDER BY ts) FROM orders", "LEAD is not supported", "Use LAG"},
	{"SELECT id FROM orders WHERE ts > ▸NOW()", "NOW is not supported", "column of the event"},
}

func TestAMistakeGetsItsPlaceAndTheWayOut(t *testing.T) {
	for _, m := range mistakes {
		before, after, _ := strings.Cut(shop+m.script, "▸")
		_, err := sql.Compile(before + after)
		var got *sql.Error
		require.ErrorAs(t, err, &got, m.script)

		line := before[strings.LastIndex(before, "\n")+1:]
		assert.Equal(t, [2]int{strings.Count(before, "\n") + 1, utf8.RuneCountInString(line) + 1}, [2]int{got.Line, got.Column}, "%v", err)
		assert.Contains(t, got.Message, m.problem)
		assert.Contains(t, got.Fix, m.fix, m.script)
		shown, caret, _ := strings.Cut(got.Excerpt, "\n")
		assert.Equal(t, []rune(after)[0], []rune(shown)[strings.Index(caret, "^")], "%v", err)
	}
}
