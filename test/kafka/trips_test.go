package kafka_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// hour names a window, and totals are its aggregates, with money in cents.
type (
	hour struct {
		start time.Time
		color string
	}
	totals struct{ trips, revenue, tips int64 }
	report map[hour]totals
)

func (r report) add(at time.Time, color string, more totals) {
	h := hour{at.UTC().Truncate(time.Hour), color}
	r[h] = totals{r[h].trips + more.trips, r[h].revenue + more.revenue, r[h].tips + more.tips}
}

// cents fails on a fraction of one.
func cents(t require.TestingT, amount json.Number) int64 {
	value, ok := new(big.Rat).SetString(string(amount))
	require.True(t, ok && value.Mul(value, big.NewRat(100, 1)).IsInt(), "%s is not whole cents", amount)
	return value.Num().Int64()
}

// fleet makes up trips, and keeps the report that a batch job would give.
type fleet struct {
	random *rand.Rand
	now    time.Time
	want   report
}

func newFleet() *fleet {
	return &fleet{random: rand.New(rand.NewPCG(1, 2)), now: time.Date(2019, 3, 1, 0, 0, 0, 0, time.UTC), want: report{}}
}

// trips come up to 5 minutes out of order, and one in ten up to 50.
func (f *fleet) trips(count int) (lines [][]byte) {
	for range count {
		f.now = f.now.Add(5 * time.Second)
		behind := f.random.IntN(300)
		if f.random.IntN(10) == 0 {
			behind *= 10
		}
		at, color := f.now.Add(-time.Duration(behind)*time.Second), fmt.Sprint("color", f.random.IntN(5))
		trip := totals{1, f.random.Int64N(10_000), f.random.Int64N(1000)}
		f.want.add(at, color, trip)
		lines = append(lines, tripJSON(at, color, trip))
	}
	return lines
}

func tripJSON(at time.Time, color string, trip totals) []byte {
	return fmt.Appendf(nil, `{"pickup_at":%q,"color":%q,"total_amount":%d.%02d,"tip_amount":%d.%02d}`,
		at.Format(time.RFC3339), color, trip.revenue/100, trip.revenue%100, trip.tips/100, trip.tips%100)
}

// taxiTrips are the New York trips under $TIDEMARK_DATA, or without it made-up ones.
func taxiTrips(t *testing.T) (lines [][]byte, want report) {
	dir := os.Getenv("TIDEMARK_DATA")
	if dir == "" {
		f := newFleet()
		f.now = f.now.Add(-time.Hour)
		for range 650 { // They span weeks, as the real ones do.
			f.now = f.now.Add(time.Hour)
			lines = append(lines, f.trips(10)...)
		}
		return lines, f.want
	}
	read := func(name string) [][]byte {
		text, err := os.ReadFile(filepath.Join(dir, "nyc-taxis", name))
		require.NoError(t, err)
		return bytes.Split(bytes.TrimSpace(text), []byte("\n"))
	}
	want = report{}
	for _, line := range read("hourly-revenue.expected.jsonl") {
		r := parseResult(t, line)
		want.add(r.Start, r.Key, r.totals(t))
	}
	return read("events.jsonl"), want
}

// spread deals lines out to the first partitions in turn.
func (s *site) spread(lines [][]byte, partitions int32) []*kgo.Record {
	records := make([]*kgo.Record, len(lines))
	for i, line := range lines {
		records[i] = &kgo.Record{Topic: s.topic, Partition: int32(i) % partitions, Value: line}
	}
	return records
}

// lastColor marks trips that are there only to close the windows of the others.
const lastColor = "last"

// closeWindows sends two last trips to each of the first partitions. The second
// closes the window of the first, whose result closes those of a second stage.
func (s *site) closeWindows(t testing.TB, partitions int32) {
	var lines [][]byte
	for i := range 2 * partitions {
		lines = append(lines, tripJSON(time.Date(2024, 1, 1+5*int(i/partitions), 0, 0, 0, 0, time.UTC), lastColor, totals{}))
	}
	s.Produce(t, s.spread(lines, partitions)...)
}

type result struct {
	ID            string    `json:"window_id"`
	Start         time.Time `json:"window_start"`
	Key, Timing   string
	Revision      int
	Trips         int64
	Revenue, Tips json.Number
}

func parseResult(t require.TestingT, text []byte) (r result) {
	require.NoError(t, json.Unmarshal(text, &r), "%s", text)
	return r
}

func (r result) totals(t require.TestingT) totals {
	return totals{r.Trips, cents(t, r.Revenue), cents(t, r.Tips)}
}

type revision struct {
	id     string
	number int
}

// distinct drops repeats, and fails if one differs from its first copy.
func distinct(t require.TestingT, records []*kgo.Record) map[revision]result {
	results := map[revision]result{}
	for _, record := range records {
		r := parseResult(t, record.Value)
		if first, seen := results[revision{r.ID, r.Revision}]; seen {
			require.Equal(t, first, r, "two values for one window_id and revision")
		}
		results[revision{r.ID, r.Revision}] = r
	}
	return results
}

// sumOfDeltas and latestTotals read results as their consumers would.
func sumOfDeltas(t require.TestingT, results map[revision]result) report {
	got := report{}
	for _, r := range results {
		if r.Key != lastColor {
			got.add(r.Start, r.Key, r.totals(t))
		}
	}
	return got
}

func latestTotals(t require.TestingT, results map[revision]result) report {
	got := report{}
	for _, r := range results {
		if _, revised := results[revision{r.ID, r.Revision + 1}]; !revised && r.Key != lastColor {
			got.add(r.Start, r.Key, r.totals(t))
		}
	}
	return got
}

func (s *site) awaitAResult(t *testing.T, suffix string) {
	t.Helper()
	require.Eventually(t, func() bool { return len(s.Consume(t, s.topic+suffix)) > 0 }, patience, glance/5)
}

// awaitReport returns the results of an output topic once they make the report.
func (s *site) awaitReport(t *testing.T, suffix string, read func(require.TestingT, map[revision]result) report, want report) map[revision]result {
	t.Helper()
	var results map[revision]result
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		results = distinct(c, s.Consume(t, s.topic+suffix))
		if got := read(c, results); !assert.ObjectsAreEqual(want, got) {
			assert.Fail(c, "the results differ from the batch report", difference(want, got))
		}
	}, patience, 4*glance)
	return results
}

func difference(want, got report) string {
	wrong, sample := 0, ""
	for h, expected := range want {
		if got[h] != expected {
			wrong, sample = wrong+1, fmt.Sprintf("%v is %v and should be %v", h, got[h], expected)
		}
	}
	return fmt.Sprintf("%d windows for %d, %d wrong or missing: %s", len(got), len(want), wrong, sample)
}
