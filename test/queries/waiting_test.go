package queries_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// A join holds its watermark back, so what follows it waits for a later stamp than its own end.
func TestTheStampThatTheStatusAsksForReleasesTheWindow(t *testing.T) {
	r := newRig(t, compile(t, `
		CREATE TABLE a (ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE);
		CREATE TABLE b LIKE a;
		CREATE TABLE c LIKE a;
		SELECT COUNT(*) AS n FROM (
		  SELECT a.ts FROM a JOIN b ON b.ts BETWEEN a.ts AND a.ts + INTERVAL '15' MINUTE UNION ALL SELECT ts FROM c)
		GROUP BY TUMBLE(ts, INTERVAL '1' HOUR)`), nil)
	send := func(table, clock string) { r.apply(r.event(table, `{"ts":"2024-03-09 `+clock+`"}`)) }
	send("c", "10:30:00")
	send("c", "11:02:00")
	send("a", "12:00:00")
	send("b", "11:15:59")
	require.Equal(t, "10:00–11:00 waits for an event stamped 11:16 or later from b, now at 11:15:59.", r.engine.Explain().Text)
	require.Empty(t, r.results)
	send("b", "11:16:00")
	require.Len(t, r.results, 1)
}
