//go:build integration

package explain_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func dataFolder(t *testing.T) string {
	folder := os.Getenv("TIDEMARK_DATA")
	if folder == "" {
		t.Skip("TIDEMARK_DATA does not name the folder of real data sets")
	}
	return folder
}

// realJob is a data set's description of one window.
type realJob struct {
	Field      string `json:"timestamp_field"`
	Format     string `json:"timestamp_format"`
	Zone       string `json:"timestamp_timezone"`
	Key        string `json:"key_field"`
	Delay      string `json:"max_out_of_orderness"`
	Window     map[string]string
	Aggregates []map[string]string
}

func eachRealJob(t *testing.T, test func(t *testing.T, path, events, expected string)) {
	jobs, err := filepath.Glob(filepath.Join(dataFolder(t), "*", "*.job.json"))
	require.NoError(t, err)
	require.NotEmpty(t, jobs)
	for _, job := range jobs {
		t.Run(filepath.Base(job), func(t *testing.T) {
			t.Parallel()
			test(t, job, read(t, filepath.Join(filepath.Dir(job), "events.jsonl")), read(t, strings.TrimSuffix(job, "job.json")+"expected.jsonl"))
		})
	}
}

// configOf turns a data set's job into a config whose late events are printed with the results.
func configOf(t *testing.T, jobFile string, watermark map[string]any) string {
	job := decode[realJob](t, read(t, jobFile))
	for _, aggregate := range job.Aggregates {
		if field := aggregate["field"]; field != "" {
			aggregate["mapping"] = "root = this." + field
		}
		delete(aggregate, "field")
	}
	watermark["max_out_of_orderness"] = "${DELAY:" + job.Delay + "}"
	fields := map[string]any{
		"unarchive": "lines", "timestamp_mapping": "root = this." + job.Field, "timestamp_format": job.Format, "timestamp_timezone": cmp.Or(job.Zone, "UTC"),
		"window": job.Window, "watermark": watermark, "aggregates": job.Aggregates,
	}
	if job.Key != "" {
		fields["key_mapping"] = "root = this." + job.Key
	}
	encoded, err := json.Marshal(fields)
	require.NoError(t, err)
	return write(t, "http: {enabled: false}\ninput: {stdin: {scanner: {line_chunks: {}}}}\noutput: {stdout: {}}\nbuffer:\n  event_window: "+string(encoded))
}

func TestTuneEqualsRealRunsOnRealArrivals(t *testing.T) {
	folder := filepath.Join(dataFolder(t), "ooo-devices")
	events := read(t, filepath.Join(folder, "events.jsonl"))
	budget := strings.Count(events, "\n") / 100
	config := configOf(t, filepath.Join(folder, "active-devices.job.json"), map[string]any{"arrival_mapping": "root = this.received_time_ms"})
	lateAt := func(milliseconds float64) int {
		delay := strconv.FormatFloat(milliseconds, 'f', 3, 64) + "ms"
		return strings.Count(connect(t, delay, events, "run", config).output(t, 0), `"detection_time"`)
	}

	found := decode[tuned](t, connect(t, "", events, "tune", config, "--events", "-", "--delays", "0s,50ms,100ms,1s,3s", "--json").output(t, 0))
	require.Len(t, found.Delays, 5)
	for _, trial := range found.Delays {
		assert.Positive(t, trial.Late)
		assert.Equal(t, lateAt(trial.Delay), trial.Late, "at %v ms", trial.Delay)
	}
	assert.LessOrEqual(t, lateAt(found.Recommended), budget)
	assert.Greater(t, lateAt(0.9*found.Recommended), budget)
}

// rowsOf counts the results, each spelt in one way and with only what a batch query gives.
// A bound with no zone, as SQL gives it, is on the clock of the given one.
func rowsOf(t *testing.T, results string, zone *time.Location) map[string]int {
	rows := map[string]int{}
	for line := range strings.Lines(results) {
		row := map[string]string{"key": "null"}
		for name, value := range decode[map[string]json.RawMessage](t, line) {
			switch number, isNumber := new(big.Rat).SetString(string(value)); {
			case name == "window_id" || name == "timing" || name == "revision":
			case name == "window_start" || name == "window_end":
				bound, err := time.ParseInLocation(`"2006-01-02T15:04:05"`, string(value), zone)
				if err != nil {
					bound = decode[time.Time](t, string(value))
				}
				row[name] = bound.UTC().String()
			case isNumber:
				row[name] = number.String()
			default:
				row[name] = string(value)
			}
		}
		rows[fmt.Sprint(row)]++
	}
	return rows
}

func TestReconcileOnEveryRealJob(t *testing.T) {
	eachRealJob(t, func(t *testing.T, path, events, expected string) {
		config, batch := configOf(t, path, map[string]any{}), write(t, "")
		connect(t, "", events, "reconcile", config, "--events", "-").output(t, 0)

		replayed := decode[reconciled](t, connect(t, "0s", events, "reconcile", config, "--events", "-", "--batch", batch, "--json").stdout)
		assert.Equal(t, rowsOf(t, expected, time.UTC), rowsOf(t, read(t, batch), time.UTC))
		assert.Equal(t, replayed, assertBackfill(t, config, "0s", events))
		t.Logf("with no delay: %+v", replayed)
	})
}

func TestWrongReportsOfRealTripsAreDiagnosed(t *testing.T) {
	newYork := zoneNamed(t, "America/New_York")
	b := business{
		zone: newYork, otherZone: time.UTC, watermark: "arrival_mapping: root = this.tpep_dropoff_datetime",
		fields: "timestamp_mapping: root = this.pickup_at, timestamp_timezone: America/New_York, key_mapping: root = this.color, dedupe: {id_mapping: root = this}, " +
			"aggregates: [{name: sales, type: count}, {name: total, type: sum, mapping: root = this.total_amount}]",
	}
	for line := range strings.Lines(read(t, filepath.Join(dataFolder(t), "nyc-taxis", "events.jsonl"))) {
		trip := decode[struct {
			Pickup  time.Time `json:"pickup_at"`
			Dropoff string    `json:"tpep_dropoff_datetime"`
			Total   float64   `json:"total_amount"`
			Color   string
		}](t, line)
		dropoff, err := time.ParseInLocation(time.DateTime, trip.Dropoff, newYork)
		require.NoError(t, err)
		b.sales = append(b.sales, sale{trip.Pickup, dropoff, trip.Color, int64(math.Round(100 * trip.Total)), line})
	}
	for _, b.size = range []time.Duration{time.Hour, 24 * time.Hour} {
		t.Run(b.size.String(), b.assertDiagnosed)
	}
}

func TestWrongReportsOfRealDevicesAreDiagnosed(t *testing.T) {
	b := business{
		size: time.Second, zone: time.UTC, otherZone: zoneNamed(t, "Europe/Vienna"), watermark: "arrival_mapping: root = this.received_time_ms",
		fields: "timestamp_mapping: root = this.detection_time, key_mapping: root = this.device_id, dedupe: {id_mapping: 'root = [this.device_id, this.message_id]'}, " +
			"aggregates: [{name: sales, type: count}, {name: total, type: sum, mapping: root = this.content_length}]",
	}
	for line := range strings.Lines(read(t, filepath.Join(dataFolder(t), "ooo-devices", "events.jsonl"))) {
		message := decode[struct {
			Detected int64  `json:"detection_time"`
			Received int64  `json:"received_time_ms"`
			Bytes    int64  `json:"content_length"`
			Device   string `json:"device_id"`
		}](t, line)
		b.sales = append(b.sales, sale{time.UnixMilli(message.Detected), time.UnixMilli(message.Received), message.Device, 100 * message.Bytes, line})
	}
	b.assertDiagnosed(t)
}
