package explain_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sale is an event, as the system that makes a report sees it.
type sale struct {
	stamp, arrival time.Time
	key            string
	cents          int64
	line           string
}

// business is some events, and the job that sums them in tumbling windows.
type business struct {
	sales []sale
	size  time.Duration
	// zone is the config's, and otherZone the one that a wrong report follows.
	zone, otherZone *time.Location
	// fields are those of the event_window, in flow style, but for the window and the delay.
	fields, watermark string
}

func zoneNamed(t *testing.T, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	require.NoError(t, err)
	return zone
}

func (b *business) config(t *testing.T, zone *time.Location) string {
	size := b.size.String()
	if b.size == 24*time.Hour {
		size = "1d"
	}
	return write(t, fmt.Sprintf(`buffer: {event_window: {window: {size: %s, timezone: %s}, watermark: {max_out_of_orderness: "${DELAY:48h}", %s}, %s}}`,
		size, zone, b.watermark, b.fields))
}

// report groups by the local clock, as date_trunc does, and adds up in floats.
func (b *business) report(sales []sale, zone *time.Location, timeOf func(sale) time.Time) string {
	counts, totals := map[string]int{}, map[string]float64{}
	for _, s := range sales {
		local := timeOf(s).In(zone)
		_, offset := local.Zone()
		group := local.UTC().Add(time.Duration(offset)*time.Second).Truncate(b.size).Format(time.DateTime) + "," + s.key
		counts[group]++
		totals[group] += float64(s.cents) / 100
	}
	var csv strings.Builder
	csv.WriteString("Period,Key,Sales,total\n")
	for _, group := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&csv, "%s,%d,%v\n", group, counts[group], totals[group])
	}
	return csv.String()
}

type audited struct {
	Differing, Unexplained int
	Against                struct {
		StreamWrong int `json:"stream_wrong"`
		Cause       struct {
			Kind, Text string
			Missed     int `json:"windows_missed"`
		}
	}
	Differences []struct {
		Supports string
		Events   []struct{ Line int }
	}
}

func (b *business) assertDiagnosed(t *testing.T) {
	var lines strings.Builder
	var withRepeats []sale
	for i, s := range b.sales {
		withRepeats = append(withRepeats, s)
		if i%37 == 0 {
			withRepeats = append(withRepeats, s)
		}
	}
	for _, s := range withRepeats {
		lines.WriteString(s.line)
	}
	events, config := write(t, lines.String()), b.config(t, b.zone)
	against := func(config, delay, report string, flags ...string) ran {
		return connect(t, delay, report, append([]string{"reconcile", config, "--events", events, "--against", "-", "--column", "window_start=Period"}, flags...)...)
	}
	stamp, arrival := func(s sale) time.Time { return s.stamp }, func(s sale) time.Time { return s.arrival }
	right, inOtherZone := b.report(b.sales, b.zone, stamp), b.report(b.sales, b.otherZone, stamp)
	assert.Contains(t, against(config, "", right, "--tolerance", "0.001").output(t, 0), "Equal")

	cutoff := b.sales[len(b.sales)*7/10].arrival
	for kind, report := range map[string]string{
		"arrival_time": b.report(b.sales, b.zone, arrival),
		"time_zone":    inOtherZone,
		"duplicates":   b.report(withRepeats, b.zone, stamp),
		"cutoff":       b.report(slices.DeleteFunc(slices.Clone(b.sales), func(s sale) bool { return s.arrival.After(cutoff) }), b.zone, stamp),
	} {
		found := decode[audited](t, against(config, "", report, "--tolerance", "0.001", "--json").output(t, 1))
		assert.Equal(t, kind, found.Against.Cause.Kind)
		assert.Positive(t, found.Differing, kind)
		assert.Zero(t, found.Against.Cause.Missed+found.Unexplained+found.Against.StreamWrong, kind)
		switch kind {
		case "cutoff":
			assert.Contains(t, found.Against.Cause.Text, cutoff.UTC().Format("2006-01-02T15:04:05"))
		case "time_zone":
			_, advised, _ := strings.Cut(strings.TrimSuffix(found.Against.Cause.Text, "."), "set window.timezone: ")
			against(b.config(t, zoneNamed(t, advised)), "", report, "--tolerance", "0.001").output(t, 0)
		}
	}

	hasty := decode[audited](t, against(config, "0s", right, "--tolerance", "0.001", "--json").output(t, 1))
	assert.Zero(t, hasty.Unexplained)
	for _, difference := range hasty.Differences {
		assert.Equal(t, "report", difference.Supports)
		assert.NotEmpty(t, difference.Events)
	}
}

func TestWrongReportsAreDiagnosed(t *testing.T) {
	t.Parallel()
	b := business{
		size: 24 * time.Hour, zone: time.UTC, otherZone: zoneNamed(t, "America/Chicago"), watermark: "arrival_mapping: root = this.arrival",
		fields: "timestamp_mapping: root = this.at, key_mapping: root = this.shop, dedupe: {id_mapping: root = this.id}, " +
			"aggregates: [{name: sales, type: count}, {name: total, type: sum, mapping: root = this.amount}]",
	}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 1000 {
		arrival := time.Date(2024, 3, 6, 0, 11*i, 0, 0, time.UTC) // The clocks of the other zone change on the 10th.
		s := sale{stamp: arrival.Add(-time.Duration(random.IntN(7200)) * time.Second), arrival: arrival, key: fmt.Sprint(random.IntN(3)), cents: random.Int64N(9000) - 500}
		s.line = fmt.Sprintf(`{"id":%d,"at":%d,"arrival":%d,"shop":%s,"amount":%.2f}`+"\n", i, s.stamp.Unix(), s.arrival.Unix(), s.key, float64(s.cents)/100)
		b.sales = append(b.sales, s)
	}
	b.assertDiagnosed(t)
}
