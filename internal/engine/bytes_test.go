package engine_test

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/windowing"
)

// kindOfState is a stream that makes one kind of state grow.
type kindOfState struct {
	name   string
	config engine.Config
	events int
	event  func(config *engine.Config, i int) *engine.Event
}

func quoted(i, length int) string { return fmt.Sprintf(`"%0*d"`, length, i) }

// spread sends each event to the next of some keys, with a value of its own.
func spread(keys int, value func(i int) string) func(*engine.Config, int) *engine.Event {
	return func(c *engine.Config, i int) *engine.Event { return eventOf(c, quoted(i%keys, 8), 0, value(i)) }
}

func kindsOfState() []kindOfState {
	hour, many := tumbling(time.Hour), 20_000
	price := func(int) string { return "12.50" }
	text := func(length int) func(int) string { return func(i int) string { return quoted(i, length) } }
	changed := func(config engine.Config, change func(*engine.Config)) engine.Config {
		change(&config)
		return config
	}
	minutes := func(keys int) func(*engine.Config, int) *engine.Event {
		return func(c *engine.Config, i int) *engine.Event {
			return eventOf(c, quoted(i%keys, 8), int64(i/keys)*60*second, strconv.Itoa(i))
		}
	}
	withID := func(c *engine.Config, i int) *engine.Event {
		event := eventOf(c, `"a"`, 0, "1")
		event.ID = []byte(quoted(i, 20))
		return event
	}
	fromSource := func(c *engine.Config, i int) *engine.Event {
		event := eventOf(c, `"a"`, 0, "1")
		event.Source = []byte(quoted(i, 8))
		return event
	}
	waits := func(c *engine.Config) { c.Watermark.Delay = 1000 * day }
	corrects := func(c *engine.Config) { c.Windows.AllowedLateness = 1000 * day }
	return []kindOfState{
		{"keys", configOf(hour, "count"), many, spread(many, price)},
		{"keys with numbers", configOf(hour, "count", "sum", "min", "max", "avg", "stddev"), many, spread(many, price)},
		{"long numbers", numeric(hour), many, spread(many, func(int) string { return "0.123456789012345678901234" })},
		{"long keys", numeric(hour), 300, func(c *engine.Config, i int) *engine.Event { return eventOf(c, quoted(i, 16<<10), 0, "1") }},
		{"sessions", numeric(session(time.Hour)), many, spread(many, price)},
		{"windows of one key", changed(numeric(tumbling(time.Minute)), waits), many, minutes(1)},
		{"fired windows", changed(numeric(tumbling(time.Minute)), corrects), many, minutes(10)},
		{"sliding", numeric(sliding(time.Hour, time.Minute)), many, minutes(100)},
		{"sliding distinct_count", configOf(sliding(time.Hour, time.Minute), "distinct_count"), many, func(c *engine.Config, i int) *engine.Event {
			return eventOf(c, `"a"`, int64(i)*second/4, quoted(i, 8))
		}},
		{"first and last", configOf(hour, "first", "last"), many, spread(many/4, text(200))},
		{"distinct_count", configOf(hour, "distinct_count"), many, spread(1, text(8))},
		{"small distinct_counts", configOf(hour, "distinct_count"), many, spread(many/2, text(8))},
		{"top", changed(configOf(hour, "top"), func(c *engine.Config) { c.Windows.Aggregates[0].K = 3 }), many, spread(100, text(30))},
		{"collect", configOf(hour, "collect"), many, spread(10, text(20))},
		{"large collect", configOf(hour, "collect"), 10, spread(1, text(1<<19))},
		{"quantile", configOf(hour, "quantile"), many, spread(100, strconv.Itoa)},
		{"small approx_distinct_counts", configOf(hour, "approx_distinct_count"), many, spread(100, strconv.Itoa)},
		{"approx_distinct_count", configOf(hour, "approx_distinct_count"), 2 * many, spread(30, strconv.Itoa)},
		{"ids", numeric(hour), many, withID},
		{"ids in sessions", numeric(session(time.Hour)), many, withID},
		{"sources", numeric(hour), many, fromSource},
		{"sources with their own windows", changed(numeric(hour), func(c *engine.Config) { c.PerSource = true }), many / 10, fromSource},
	}
}

func TestTheCountOfBytesIsNearTheLiveHeap(t *testing.T) {
	for _, kind := range kindsOfState() {
		for _, durable := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/durable=%t", kind.name, durable), func(t *testing.T) {
				before := liveBytes()
				e := newEngine(t, kind.config, durable, discardResult)
				// Lists and maps grow in steps, so the heap is looked at in several places.
				sent := 0
				for _, tenths := range []int{6, 7, 8, 9, 10} {
					for ; sent < kind.events*tenths/10; sent++ {
						e.Apply(kind.event(&kind.config, sent))
						if durable && sent%100 == 99 {
							e.Changes(discardChange)
						}
					}
					ratio := float64(e.Gauges().StateBytes) / float64(liveBytes()-before)
					t.Logf("count ÷ heap = %.2f", ratio)
					assert.Less(t, max(ratio, 1/ratio), 1.5)
				}
				runtime.KeepAlive(e)
			})
		}
	}
}

func TestEachKindOfStateStopsAtTheLimit(t *testing.T) {
	for _, kind := range kindsOfState() {
		t.Run(kind.name, func(t *testing.T) {
			run := func() (e *engine.Engine, peak int64) {
				e = newEngine(t, kind.config, false, discardResult)
				for i := range min(kind.events, 2000) {
					if verdict := e.Apply(kind.event(&kind.config, i)); verdict.Err != nil {
						require.ErrorIs(t, verdict.Err, operator.ErrNoRoom)
					}
					if i%20 == 9 {
						peak = max(peak, e.Gauges().StateBytes)
					}
				}
				return e, peak
			}
			_, unlimited := run()
			kind.config.MaxStateBytes = unlimited / 2
			e, peak := run()
			require.Positive(t, e.Ledger().Events[engine.Rejected])
			require.InEpsilon(t, kind.config.MaxStateBytes, peak, 0.21)
			// A result's record and a long sum are never refused.
			if kind.name != "fired windows" && kind.name != "long numbers" {
				require.LessOrEqual(t, peak, kind.config.MaxStateBytes)
			}
		})
	}
}

func TestAFullStateTakesWhatNeedsNoRoomAndDrains(t *testing.T) {
	config := configOf(tumbling(time.Minute), "count", "distinct_count")
	r := newRig(t, config)
	sendToKeys(r.Engine, eventOf(&config, "", 0, "1"), 100)
	full := r.Gauges().StateBytes

	r.config.MaxStateBytes = full / 2
	r.restart()
	require.Equal(t, full, r.Gauges().StateBytes, "a restore ignores the limit")
	require.Equal(t, engine.Counted, r.Apply(eventOf(&config, "7", 0, "1")).Outcome)
	require.ErrorContains(t, r.Apply(eventOf(&config, "7", 0, "2")).Err, "limits.max_state_bytes")
	require.Equal(t, engine.Rejected, r.Apply(eventOf(&config, "new", 60*second, "1")).Outcome)
	require.Len(t, r.take(), 100, "the rejected event moved the watermark")
	require.Equal(t, engine.Counted, r.Apply(eventOf(&config, "new", 60*second, "1")).Outcome)
}

func TestAFullStateStillHearsTheSourcesThatItWaitsFor(t *testing.T) {
	config := numeric(tumbling(time.Minute))
	config.MaxStateBytes, config.Watermark.ExpectedSources = 5000, 2
	r := newRig(t, config)
	from := func(source string, at int64) *engine.Event {
		event := eventOf(&config, strings.Repeat("k", 10), at, "1")
		event.Source = []byte(source)
		return event
	}
	sendToKeys(r.Engine, from("1", 0), 100)
	r.Apply(from("1", 60*second))
	require.Empty(t, r.take())
	r.Apply(from("2", 60*second))
	require.NotEmpty(t, r.take())
}

func TestPackedEventsStopAtTheLimitToo(t *testing.T) {
	config := configOf(tumbling(time.Minute), "count")
	config.MaxStateBytes = 5000
	oneByOne, packed := newRig(t, config), newRig(t, config)
	sendToKeys(oneByOne.Engine, eventOf(&config, "", 0, "1"), 100)

	events := windowing.NewPackedEvents([]int{-1})
	for key := range 100 {
		events.Append(0, []byte(strconv.Itoa(key)), nil)
	}
	packed.Apply(eventOf(&config, "0", 0, "1"))
	require.EqualValues(t, oneByOne.Ledger().Events[engine.Counted], packed.ApplyPacked(&engine.Packed{PackedEvents: events}, 1))
}
