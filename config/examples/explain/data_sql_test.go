//go:build integration

package explain_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// interval spells a duration such as 30m in SQL.
func interval(duration string) string {
	parts := regexp.MustCompile(`^(\d+)(\D+)$`).FindStringSubmatch(duration)
	units := map[string]string{"s": "SECOND", "m": "MINUTE", "h": "HOUR", "d": "DAY", "mo": "MONTH"}
	return fmt.Sprintf("INTERVAL '%s' %s", parts[1], units[parts[2]])
}

// script writes the job as a query on a table named events, with the columns of its expected file.
func (j *realJob) script() string {
	columns, selected, grouped := []string{"`" + j.Field + "` TIMESTAMP_LTZ(3)"}, []string{"window_start", "window_end"}, "window_start, window_end"
	declare := func(name, kind string) string {
		if column := "`" + name + "` " + kind; !strings.Contains(strings.Join(columns, ","), column) {
			columns = append(columns, column)
		}
		return "`" + name + "`"
	}
	partition := ""
	if j.Key != "" {
		key := declare(j.Key, "STRING")
		selected, grouped, partition = append(selected, key+" AS `key`"), grouped+", "+key, " PARTITION BY "+key
	}
	for _, aggregate := range j.Aggregates {
		call := "COUNT(*)"
		if kind := aggregate["type"]; kind == "distinct_count" {
			call = "COUNT(DISTINCT " + declare(aggregate["field"], "STRING") + ")"
		} else if kind != "count" {
			call = kind + "(" + declare(aggregate["field"], "DECIMAL(20, 10)") + ")"
		}
		selected = append(selected, call+" AS `"+aggregate["name"]+"`")
	}
	var window string
	switch time := "DESCRIPTOR(`" + j.Field + "`), "; j.Window["type"] {
	case "tumbling":
		window = "TUMBLE(TABLE events, " + time + interval(j.Window["size"])
	case "sliding":
		window = "HOP(TABLE events, " + time + interval(j.Window["slide"]) + ", " + interval(j.Window["size"])
	case "session":
		window = "SESSION(TABLE events" + partition + ", " + time + interval(j.Window["gap"])
	}
	return fmt.Sprintf("SET 'table.local-time-zone' = '%s';\nCREATE TABLE events (%s, WATERMARK FOR `%s` AS `%[3]s` - %s);\nSELECT %s FROM TABLE(%s)) GROUP BY %s",
		cmp.Or(j.Zone, "UTC"), strings.Join(columns, ", "), j.Field, interval(j.Delay), strings.Join(selected, ", "), window, grouped)
}

func TestEveryRealJobInSQL(t *testing.T) {
	eachRealJob(t, func(t *testing.T, path, events, expected string) {
		job := decode[realJob](t, read(t, path))
		script, zone := write(t, job.script()), zoneNamed(t, cmp.Or(job.Zone, "UTC"))
		config := write(t, "http: {enabled: false}\ninput: {stdin: {scanner: {event_file: {}}}}\noutput: {stdout: {}}\n"+
			"buffer: {event_sql: {unarchive: lines, query_file: "+script+"}}")
		for _, args := range [][]string{{"sql", script, "--table", "events=-"}, {"sql", script, "--table", "events=-", "--batch"}, {"run", config}} {
			assert.Equal(t, rowsOf(t, expected, zone), rowsOf(t, connect(t, "", events, args...).output(t, 0), zone), args)
		}
		connect(t, "", events, "reconcile", config, "--events", "-").output(t, 0)
	})
}

// The stream is cut right after the trip that closes the first day, and nothing is flushed.
func TestATopThreeOfRealTripsIsOutOnceItsDayHasClosed(t *testing.T) {
	const script = `
		CREATE TABLE trips (tpep_pickup_datetime TIMESTAMP(3), PULocationID STRING, total_amount DECIMAL(10, 2),
		  WATERMARK FOR tpep_pickup_datetime AS tpep_pickup_datetime - INTERVAL '2' HOUR);
		SELECT window_start, PULocationID, revenue, place FROM (
		  SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY revenue DESC) AS place FROM (
		    SELECT window_start, window_end, PULocationID, SUM(total_amount) AS revenue
		    FROM TABLE(TUMBLE(TABLE trips, DESCRIPTOR(tpep_pickup_datetime), INTERVAL '1' DAY))
		    GROUP BY window_start, window_end, PULocationID))
		WHERE place <= 3`
	path, trips := write(t, script), read(t, filepath.Join(dataFolder(t), "nyc-taxis", "events.jsonl"))
	ofTheDay := regexp.MustCompile(`\{"window_start":"2019-03-01T.*`)
	want := ofTheDay.FindAllString(connect(t, "", trips, "sql", path, "--table", "trips=-", "--batch").output(t, 0), -1)
	require.Len(t, want, 3)

	closing := regexp.MustCompile(`(?m)^.*"tpep_pickup_datetime":"2019-03-02 (0[2-9]|[12]).*\n`).FindStringIndex(trips)
	outAfter := func(size int) []string {
		config := write(t, "http: {enabled: false}\ninput: {stdin: {}}\noutput: {stdout: {}}\n"+
			"buffer: {event_sql: {query_file: "+path+", state: {directory: "+t.TempDir()+"}}}")
		return ofTheDay.FindAllString(connect(t, "", trips[:size], "run", config).output(t, 0), -1)
	}
	assert.Empty(t, outAfter(closing[0]))
	assert.Equal(t, want, outAfter(closing[1]))
}
