package engine_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// workload draws settings and events from a seed.
type workload struct {
	*rand.Rand
	config engine.Config
	// layout gives the windows or, for sessions, the periods that split them. It is nil if none do.
	layout layout
	// unit is the scale of every duration drawn.
	unit time.Duration

	now                     int64
	keys, sources, disorder int
	ids, offsets            bool
	drawn                   int
}

// sample is an event as the model keeps it.
type sample struct {
	time                       int64
	key, source, id, partition string
	offset                     int64
	// values has JSON for each aggregate, or nothing.
	values     []string
	unreadable bool
	filtered   bool
	// windows is filled in by the model.
	windows []windowing.Window
}

func pick[T any](w *workload, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *workload) oneIn(n int) bool { return w.IntN(n) == 0 }

func (w *workload) units(low, high int) time.Duration {
	return time.Duration(low+w.IntN(high-low+1)) * w.unit
}

// sometimes is zero half of the time.
func (w *workload) sometimes(low, high int) time.Duration { return pick(w, 0, w.units(low, high)) }

// eachSeed runs a property on many workloads, and stops at the first that fails.
func eachSeed(t *testing.T, seeds int, property func(t *testing.T, w *workload)) {
	for seed := range seeds {
		if !t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w := newWorkload(t, uint64(seed))
			defer func() {
				if t.Failed() {
					t.Logf("config: %+v", w.config)
				}
			}()
			property(t, w)
		}) {
			return
		}
	}
}

func newWorkload(t testing.TB, seed uint64) *workload {
	w := &workload{Rand: rand.New(rand.NewPCG(seed, 0))}
	w.drawWindows(t)
	w.drawAggregates()
	w.keys, w.sources, w.disorder = pick(w, 1, 2, 5), pick(w, 1, 1, 2, 3), pick(w, 0, 4, 15, 30)
	w.ids, w.offsets = w.oneIn(3), w.oneIn(5)

	c := &w.config
	c.Windows.AllowedLateness, c.Windows.EarlyEvery = w.sometimes(1, 20), w.sometimes(1, 6)
	c.Windows.Delta, c.Windows.OnExpiry = w.oneIn(3), w.oneIn(3)
	c.Watermark.Delay, c.KeepIDsFor = w.sometimes(1, 10), w.sometimes(1, 20)
	if c.PerSource = w.sources > 1 && w.oneIn(2); !c.PerSource {
		c.Watermark.ExpectedSources = w.IntN(w.sources + 1)
	}
	if w.oneIn(4) {
		c.Windows.MaxCells, c.Windows.MaxValues, c.MaxSources = pick(w, 0, 3, 8), pick(w, 0, 1, 3), pick(w, 0, 2)
	}
	return w
}

func (w *workload) drawWindows(t testing.TB) {
	c := &w.config.Windows
	c.Kind = pick(w, windowing.Tumbling, windowing.Sliding, windowing.Cumulative, windowing.Session)
	w.unit, c.Offset = time.Second, pick(w, 0, time.Duration(w.IntN(31)-15)*time.Second)
	w.now = pick[int64](w, 0, -50, -1e9, 17e8) * 1e9
	units, longest := seconds(c.Offset), 12
	var zone *time.Location
	hour := pick(w, 0, 0, 6)
	if w.oneIn(4) {
		var err error
		zone, err = time.LoadLocation(pick(w, "UTC", "Europe/Berlin", "America/New_York", "Australia/Lord_Howe"))
		require.NoError(t, err)
		c.Zone, c.Offset, longest = zone, time.Duration(hour)*time.Hour, 3
		units = pick(w, days, weeks, months)(zone, hour)
		w.unit = (units.length / 4).Truncate(6 * time.Hour)
		w.now = time.Date(pick(w, 1967, 2024), pick(w, time.March, time.October), 1+w.IntN(28), 0, 0, 0, 0, zone).UnixNano()
	}

	size := 1 + w.IntN(longest)
	stride := 1 + w.IntN(size)
	switch c.Kind {
	case windowing.Tumbling:
		stride = size
		c.Size, w.layout = units.period(size), units.sliding(size, size)
	case windowing.Sliding:
		c.Size, c.Slide, w.layout = units.period(size), units.period(stride), units.sliding(size, stride)
	case windowing.Cumulative:
		size = stride * (1 + w.IntN(4))
		c.Size, c.Step = units.period(size), units.period(stride)
		w.layout = cumulative(units.sliding(size, size), units.sliding(stride, stride))
		if units.length == day && w.oneIn(2) {
			c.Size, c.Step = windowing.Period{Months: 1}, period(day)
			w.layout = cumulative(months(zone, hour).sliding(1, 1), units.sliding(1, 1))
		}
	case windowing.Session:
		if c.Gap = w.units(1, 8); w.oneIn(2) {
			c.SplitEvery, w.layout = units.period(2*size), units.sliding(2*size, 2*size)
		} else {
			c.Offset = 0
		}
		return
	}
	if w.oneIn(3) {
		c.EmptyFor = time.Duration(stride)*units.length + w.units(0, 12)
	}
}

func (w *workload) drawAggregates() {
	types := []string{"count", "sum"}
	for range w.IntN(4) {
		types = append(types, pick(w, windowing.AggregateTypes()...))
	}
	w.config = configOf(w.config.Windows, types...)
	for i, name := range types {
		switch aggregate := &w.config.Windows.Aggregates[i]; name {
		case "quantile":
			aggregate.Quantile = pick(w, 0, 0.25, 0.5, 0.75, 1)
		case "top":
			aggregate.K = 1 + w.IntN(3)
		}
	}
}

// next draws an event. Most stamps are whole units, so that many fall on an edge.
func (w *workload) next() sample {
	w.drawn++
	if w.now += int64(w.units(0, 2)); w.oneIn(20) {
		w.now += int64(w.units(10, 40))
	}
	s := sample{
		time: w.now - int64(w.sometimes(0, w.disorder)) + pick[int64](w, 0, 0, 0, 0, -1, 1),
		// Two of the keys differ only past their eighth byte.
		key: []string{`"b"`, `"a"`, `"customer-9"`, `"customer-10"`, `null`}[w.IntN(w.keys)],
	}
	if w.sources > 1 {
		s.source = fmt.Sprint(w.IntN(w.sources))
	}
	if w.ids {
		s.id = fmt.Sprint(w.drawn - pick(w, 0, w.IntN(25)))
	}
	if w.offsets {
		s.partition, s.offset = pick(w, "0", "1"), int64(w.drawn/2+w.IntN(9))
	}
	for _, aggregate := range w.config.Windows.Aggregates {
		s.values = append(s.values, w.drawValue(aggregate.Input()))
	}
	return s
}

func (w *workload) drawValue(input windowing.Input) string {
	switch {
	case w.oneIn(8):
		return ""
	case input != windowing.InputNumber:
		return pick(w, `"x"`, `"x y"`, `"z"`, `9`, `10`, `-1.5`)
	case w.oneIn(10):
		return pick(w, "9223372036854775807", "-9223372036854775808", "123456789012345678901234.5", "0.000000000000000000001")
	}
	return pick(w, "0", "1.5", "1.50", "-0.25", fmt.Sprint(w.IntN(200)-50), fmt.Sprintf("%d.%02d", w.IntN(90), w.IntN(100)))
}

var errUnreadable = errors.New("unreadable")

func (w *workload) event(s sample) *engine.Event {
	event := &engine.Event{
		Event:  windowing.Event{Time: s.time, Key: []byte(s.key)},
		Source: []byte(s.source), ID: []byte(s.id),
		Partition: []byte(s.partition), Offset: s.offset, HasOffset: s.partition != "",
	}
	for i, aggregate := range w.config.Windows.Aggregates {
		event.Values = append(event.Values, valueOf(aggregate, s.values[i]))
	}
	if s.filtered {
		event.Filtered, event.Key, event.Values, event.ID = true, nil, nil, nil
	}
	if s.unreadable {
		event.Err = errUnreadable
	}
	return event
}
