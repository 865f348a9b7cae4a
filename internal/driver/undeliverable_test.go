package driver_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/emit/permanent"
	"example.com/tidemark/internal/store"
)

const keyedTen = tenByTime + ", key_mapping: root = this.k"

var errUnfit = errors.New("it does not fit")

// table takes a batch whole or not at all, as a database does, and keeps each line.
type table struct {
	mu sync.Mutex
	// refuse is asked about each message.
	refuse       func(body string) error
	lines, flags []string
}

func refusing(text string, err error) func(string) error {
	return func(body string) error {
		if strings.Contains(body, text) {
			return err
		}
		return nil
	}
}

func (b *table) set(refuse func(string) error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refuse = refuse
}

func (b *table) write(_ context.Context, batch service.MessageBatch) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var lines, flags []string
	for _, message := range batch {
		body, _ := message.AsBytes()
		if b.refuse != nil {
			if err := b.refuse(string(body)); err != nil {
				return err
			}
		}
		lines, flags = append(lines, strings.Split(string(body), "\n")...), append(flags, fmt.Sprint(message.GetError()))
	}
	b.lines, b.flags = append(b.lines, lines...), append(b.flags, flags...)
	return nil
}

// with lists the lines that hold a text, in order of arrival and without immediate repeats.
func (b *table) with(text string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Compact(slices.DeleteFunc(slices.Clone(b.lines), func(line string) bool { return !strings.Contains(line, text) }))
}

// site is one output for every kind, as a buffer's pipeline is, and perhaps an undeliverable.output.
type site struct {
	world
	main          table
	undeliverable *table
}

func (s *site) start(t *testing.T, fields string, stored store.Store) rig {
	output := &emit.Output{Name: "output", Write: s.main.write}
	if s.undeliverable != nil {
		output.Undeliverable = &emit.Output{Name: "undeliverable.output", Write: s.undeliverable.write}
	}
	r := newRig(t, configOf(t, fields), service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(&s.world, nil))))
	require.NoError(t, r.Start(t.Context(), emit.Routes{output, output, output}, stored))
	return r
}

// windowsOf has an event of each key in each of some windows.
func windowsOf(from, to int, keys ...string) (events []string) {
	for window := from; window < to; window++ {
		for _, key := range keys {
			events = append(events, at(window*10, fmt.Sprintf(`"k":%q`, key)))
		}
	}
	return events
}

// eachWay runs a test for errors that are marked or not, with archives or not, and with state or not.
func eachWay(t *testing.T, test func(t *testing.T, refusal error, fields string, stored store.Store)) {
	for known, refusal := range map[string]error{"marked": permanent.Mark(errUnfit), "plain": errUnfit} {
		for _, archive := range []string{"none", "lines"} {
			for state, stored := range map[string]store.Store{"memory": nil, "stored": newMapStore()} {
				t.Run(known+" "+archive+" "+state, func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) { test(t, refusal, keyedTen+", emit: {archive: "+archive+"}", stored) })
				})
			}
		}
	}
}

func TestUndeliverableOutputTakesOnlyWhatIsRefused(t *testing.T) {
	eachWay(t, func(t *testing.T, refusal error, fields string, stored store.Store) {
		s := &site{main: table{refuse: refusing("bad", refusal)}, undeliverable: &table{}}
		r := s.start(t, fields, stored)
		r.send(windowsOf(0, 10, "0 bad", "a", "b", "z bad")...)
		r.flush()

		for _, key := range []string{`"key":"a"`, `"key":"b"`} {
			assert.Len(t, slices.Compact(slices.Sorted(slices.Values(s.main.with(key)))), 10)
		}
		assert.Len(t, s.undeliverable.lines, 20)
		assert.Len(t, s.undeliverable.with("bad"), 20)
		assert.Equal(t, []string{"output will not take this message: it does not fit"}, slices.Compact(s.undeliverable.flags))
		assert.EqualValues(t, 20, r.Report().Diverted)
		assert.Zero(t, r.Report().Undelivered)
		assert.Contains(t, s.log(), "so it went to undeliverable.output: it does not fit")
		require.NoError(t, r.Unfinished())
	})
}

func TestRefusedResultHoldsUpOnlyItsKey(t *testing.T) {
	eachWay(t, func(t *testing.T, refusal error, fields string, stored store.Store) {
		// Only the first result of the key is refused.
		s := &site{main: table{refuse: refusing(`00:00:10Z/\"bad`, refusal)}}
		r := s.start(t, fields, stored)
		for window := range 10 {
			r.send(windowsOf(window, window+1, "a", "bad", "c")...)
			pass(time.Minute)
		}
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(s.main.with(`"key":"c"`)))), 9)
		assert.Empty(t, s.main.with("bad"))
		report := r.Report()
		assert.Equal(t, 9, report.SetAside)
		assert.Equal(t, emit.Counts{emit.Result: 9}, report.Undelivered)
		assert.Zero(t, report.DeliveryStalled)
		assert.InDelta(t, 50, strings.Count(s.log(), "Set undeliverable.output"), 8)

		if stored != nil {
			began, before := time.Now(), len(s.main.lines)
			r.stop()
			assert.Less(t, time.Since(began), 3*time.Second, "what is set aside is stored, so the stop need not wait")
			r = s.start(t, fields, stored)
			pass(time.Minute)
			assert.Len(t, s.main.lines, before, "the restart repeats nothing that was delivered")
			assert.Equal(t, 9, r.Report().SetAside)
		}
		s.main.set(nil)
		pass(5 * time.Second)
		assert.Len(t, s.main.with("bad"), 9)
		assert.True(t, slices.IsSorted(s.main.with("bad")))
		r.stop()
		assert.Zero(t, r.Report().Undelivered)
	})
}

func TestOutageDivertsNothingAndBlocksTheInput(t *testing.T) {
	eachWay(t, func(t *testing.T, _ error, fields string, stored store.Store) {
		s, keys := &site{undeliverable: &table{}}, make([]string, 20_000)
		for i := range keys {
			keys[i] = fmt.Sprint(i)
		}
		r := s.start(t, fields, stored)
		r.send(windowsOf(0, 2, "a")...)
		pass(time.Second)
		s.main.set(refusing("", errDown))
		r.send(append(windowsOf(1, 2, keys...), at(20, `"k":"a"`))...)
		pass(time.Minute)

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := r.Apply(ctx, batchOf(at(21)), func() {})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Zero(t, r.Report().SetAside)
		assert.Equal(t, 2*time.Minute, r.Report().DeliveryStalled)
		s.main.set(nil)
		r.stop()
		assert.Len(t, s.main.lines, 20_002, "nothing is lost or repeated")
		assert.Empty(t, s.undeliverable.lines)
	})
}

func TestFlakyOutputDivertsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 1))
		s := &site{undeliverable: &table{}, main: table{refuse: func(string) error { return []error{nil, errDown}[random.IntN(2)] }}}
		r := s.start(t, keyedTen, nil)
		r.send(windowsOf(0, 1000, "a", "b", "c")...)
		r.flush()
		assert.Empty(t, s.undeliverable.lines)
		for _, key := range []string{`"key":"a"`, `"key":"b"`, `"key":"c"`} {
			assert.Len(t, s.main.with(key), 1000)
			assert.True(t, slices.IsSorted(s.main.with(key)))
		}
	})
}

func TestResultWithNoKeyIsDivertedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{main: table{refuse: refusing(`"count":2`, errUnfit)}, undeliverable: &table{}}
		r := s.start(t, tenByTime, nil)
		r.send(at(1), at(11), at(12), at(21))
		r.flush()
		assert.Len(t, s.main.with("count"), 2)
		assert.Len(t, s.undeliverable.with(`"count":2`), 1)
	})
}

func TestHugeRejectedEventStopsNoResult(t *testing.T) {
	eachWay(t, func(t *testing.T, refusal error, fields string, stored store.Store) {
		s := &site{main: table{refuse: refusing("xxxx", refusal)}, undeliverable: &table{}}
		r := s.start(t, fields, stored)
		r.send(strings.Repeat("x", 5<<20))
		r.send(strings.Repeat("x", 5<<20))
		pass(time.Minute)
		r.send(windowsOf(0, 2, "a")...)
		r.flush()
		assert.Len(t, s.main.with("count"), 2)
		require.Len(t, s.undeliverable.lines, 2)
		assert.Regexp(t, "it does not fit; its own error was: .+", s.undeliverable.flags[0])
	})
}

func TestWhatIsSetAsideBlocksTheInputAtItsCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{main: table{refuse: refusing("bad", permanent.Mark(errUnfit))}, undeliverable: &table{refuse: refusing("", errDown)}}
		r := s.start(t, keyedTen, nil)
		r.send(windowsOf(0, 10_001, "bad")...)
		pass(time.Second)
		r.send(windowsOf(10_001, 10_002, "good")...)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := r.Apply(ctx, batchOf(at(0)), func() {})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Contains(t, r.Report().Reason.Text, "blocked by 10001 messages that are set aside")
		assert.Contains(t, s.log(), "undeliverable.output refused it too (it is down)")

		s.undeliverable.set(nil)
		r.flush()
		assert.Len(t, s.undeliverable.lines, 10_001)
		require.NoError(t, r.Unfinished())
	})
}

func TestSetAsideWithoutStateIsReportedAsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := (&site{main: table{refuse: refusing("bad", errUnfit)}}).start(t, keyedTen, nil)
		r.send(windowsOf(0, 3, "a", "bad")...)
		r.flush()
		require.EqualError(t, r.Unfinished(), "undelivered: 3 results, 0 late events and 0 rejected events, which no output confirmed")
	})
}

// A sink that upserts on window_id keeps whatever arrives last.
func TestKillWithResultsSetAsideNeverEndsOnAnOldRevision(t *testing.T) {
	fields := keyedTen + ", late: {allowed_lateness: 1h}"
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			random, keys := rand.New(rand.NewPCG(seed, 2)), []string{"a", "b", "c", "d"}
			s, stored, counts := &site{}, newMapStore(), map[string]int{}
			r := s.start(t, fields, stored)
			r.send(at(20, `"k":"z"`))
			for range 30 {
				var events []string
				for range 3 {
					key := keys[random.IntN(len(keys))]
					counts[key]++
					events = append(events, windowsOf(0, 1, key)...)
				}
				s.main.set(refusing(fmt.Sprintf(`"key":%q`, keys[random.IntN(2)]), []error{errUnfit, permanent.Mark(errUnfit)}[random.IntN(2)]))
				r.send(events...)
				pass(time.Duration(random.IntN(1500)) * time.Millisecond)
				if random.IntN(4) == 0 {
					s.main.set(refusing("", errDown))
					stored = stored.clone()
					r.stop()
					r = s.start(t, fields, stored)
				}
			}
			s.main.set(nil)
			pass(10 * time.Second) // Longer than any pause between retries. A stop would leave what is set aside to the next start.
			r.stop()
			for key, count := range counts {
				results := s.main.with(fmt.Sprintf(`"key":%q`, key))
				require.Equal(t, count, countOf(t, results[len(results)-1]), "seed %d", seed)
				require.Len(t, slices.Compact(slices.Sorted(slices.Values(results))), count, "seed %d", seed)
			}
		})
	}
}

func TestWritesThatHangAreReportedEveryTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s := &world{}, newMapStore()
		s.delay = time.Minute + time.Second
		routes := w.routes()
		routes[emit.Result].Write = func(ctx context.Context, _ service.MessageBatch) error {
			<-ctx.Done()
			return ctx.Err()
		}
		r := newRig(t, configOf(t, tenByTime), service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(w, nil))))
		require.NoError(t, r.Start(t.Context(), routes, s))
		r.offer(at(1), at(11))
		pass(time.Minute)
		assert.Equal(t, 6, strings.Count(w.log(), `level=ERROR msg="The state's store has not answered a write for`))
		assert.Equal(t, time.Minute, r.Report().CommitStalled)
		assert.Contains(t, r.Report().Reason.Text, "wait for the state's store")

		pass(31 * time.Second)
		assert.Equal(t, 3, strings.Count(w.log(), `level=ERROR msg="result has neither confirmed nor refused a write for`))
		assert.Zero(t, r.Report().CommitStalled)
		assert.Equal(t, 30*time.Second, r.Report().DeliveryStalled)
		r.stop()
	})
}

func TestLossAtShutdownLeavesOutWhatWasInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		routes := new(world).routes()
		routes[emit.Result].Write = func(ctx context.Context, batch service.MessageBatch) error {
			select {
			case <-time.After(time.Duration(len(batch)) * time.Second):
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		r := newRig(t, configOf(t, tenByTime), nil)
		require.NoError(t, r.Start(t.Context(), routes, nil))
		r.send(windowsOf(0, 600, "a")...)
		pass(3 * time.Second)
		r.flush()
		require.EqualError(t, r.Unfinished(), "undelivered: 3 results, 0 late events and 0 rejected events, which no output confirmed; "+
			"apart from those, 596 results, 0 late events and 0 rejected events were in flight, and may or may not have arrived")
	})
}
