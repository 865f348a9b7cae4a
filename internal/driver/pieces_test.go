package driver_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/store"
	"example.com/tidemark/internal/store/format"
)

const (
	emptyForADay = byTime + `key_mapping: root = this.k, window: {size: 1m}, watermark: {max_out_of_orderness: 0s}, emit: {empty_for: 1d}`
	day          = 86400
	// lineOffsets gives all the lines of a message one offset.
	lineOffsets = `, unarchive: lines, dedupe: {offset_mapping: root = @offset, partition_mapping: root = 0}`
)

// longFiring has some keys, an event that makes a day of their windows due, and events after it.
func longFiring(keys int) (events []string) {
	for key := range keys {
		events = append(events, at(0, fmt.Sprint(`"k":`, key)))
	}
	return append(events, at(day, `"k":"next"`), at(day+1, `"k":"next"`), at(0, `"k":"late"`), at(day+2, `"k":"next"`))
}

func asOneMessage(events []string) service.MessageBatch {
	batch := batchOf(strings.Join(events, "\n"))
	batch[0].MetaSetMut("offset", 7)
	return batch
}

func (r rig) sendBatch(batch service.MessageBatch) {
	acknowledged := make(chan struct{})
	_, err := r.Apply(r.t.Context(), batch, func() { close(acknowledged) })
	require.NoError(r.t, err)
	<-acknowledged
}

func TestLongFiringWaitsForItsOutput(t *testing.T) {
	for name, limit := range map[string]int{"stored": 20_000, "memory": 70_000} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const keys = 70
				w := &world{refuses: refuseAll}
				r := newRig(t, configOf(t, emptyForADay), nil)
				if name == "stored" {
					require.NoError(t, r.Start(t.Context(), w.routes(), newMapStore()))
				} else {
					require.NoError(t, r.Start(t.Context(), w.routes(), nil))
				}
				r.send(longFiring(keys)[:keys+1]...)
				pass(time.Minute)
				assert.Less(t, r.Report().Undelivered[emit.Result], limit)

				w.setRefusal(nil)
				pass(time.Minute)
				assert.Len(t, w.of(emit.Result), keys*1440, "it ends with no further event")
				r.stop()
			})
		})
	}
}

// The crashes fall within one message, whose offset the first commit marks as seen.
func TestRestartFinishesAFiringAndItsBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, events := configOf(t, emptyForADay+lineOffsets), longFiring(10)
		reference := &world{}
		r := reference.start(t, cfg, nil)
		r.sendBatch(asOneMessage(events))
		r.flush()
		require.Contains(t, reference.of(emit.Result)[10*1440], `"key":"next","count":3`)

		want := withoutBounds(reference.distinct())

		type crash struct {
			store *mapStore
			world *world
		}
		var crashes []crash
		w, s := &world{}, newMapStore()
		s.delay = time.Second
		r = w.start(t, cfg, s)
		const noteKey = format.NotePrefix + "position"
		go func() {
			_, err := r.ApplyFrom(t.Context(), driver.SourceBatch{Batch: asOneMessage(events), Note: driver.Note{Key: noteKey, Value: []byte("8")}}, func() {})
			assert.NoError(t, err)
		}()
		pass(time.Second / 2)
		for range 5 {
			pass(time.Second)
			crashes = append(crashes, crash{s.clone(), w.clone()})
		}
		r.flush()
		require.True(t, slices.Equal(want, withoutBounds(w.distinct())))
		require.NotContains(t, s.entries, format.PausedBatchKey)
		require.Contains(t, crashes[1].store.entries, format.PausedBatchKey)

		for i, c := range crashes {
			require.Contains(t, c.store.entries, noteKey, "an input that trusts the note would not send the batch again")
			r = c.world.start(t, cfg, c.store)
			if i%2 == 0 {
				r.sendBatch(asOneMessage(events))
				assert.EqualValues(t, len(events), r.Report().Ledger.Events[engine.Duplicate])
			}
			r.flush()
			require.True(t, slices.Equal(want, withoutBounds(c.world.distinct())), "crash %d", i)
		}
	})
}

func TestBatchThatIsInterruptedInAFiringIsAppliedOnce(t *testing.T) {
	for _, restart := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			cfg, events := configOf(t, emptyForADay+", unarchive: lines"), longFiring(15)
			w, s := &world{refuses: refuseAll}, newMapStore()
			r := w.start(t, cfg, s)
			r.send(events[0]) // From here on, lines take the fast path.
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			acknowledged := make(chan struct{})
			_, err := r.Apply(ctx, asOneMessage(events[1:]), func() { close(acknowledged) })
			require.NoError(t, err)
			<-acknowledged
			assert.EqualValues(t, 16, r.Report().Ledger.Events[engine.Counted])

			if restart {
				r.stop()
				require.NoError(t, r.Unfinished())
				assert.Contains(t, w.log(), "the next start finishes it")
				r = w.start(t, cfg, s)
			}
			w.setRefusal(nil)
			r.flush()
			assert.True(t, slices.Equal(bodies(unbroken(t, cfg, events).distinct()), bodies(w.distinct())))
		})
	}
}

func TestFiringThatNeverEndsWithoutStateIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := (&world{refuses: refuseAll}).start(t, configOf(t, emptyForADay), nil)
		r.send(longFiring(50)[:51]...)
		r.flush()
		require.ErrorContains(t, r.Unfinished(), "the rest of a long firing")
	})
}

func TestAFlushInPiecesEmitsEveryWindowAsFlushed(t *testing.T) {
	const keys = 90_000 // Enough for pieces without a store too.
	for name, fields := range map[string]string{
		"window": keyedTen + ", unarchive: lines",
		"query":  queryFields("SELECT k, COUNT(*)"+tenSecondWindows+", k", "unarchive: lines"),
	} {
		for _, stored := range []store.Store{nil, newMapStore()} {
			synctest.Test(t, func(t *testing.T) {
				flushed := 0
				output := &emit.Output{Write: func(_ context.Context, batch service.MessageBatch) error {
					time.Sleep(time.Second)
					for _, message := range batch {
						body, _ := message.AsBytes()
						if timing, _ := message.MetaGet("event_window_timing"); timing == "flush" || bytes.Contains(body, []byte(`"flush"`)) {
							flushed++
						}
					}
					return nil
				}}
				r := newRig(t, configOf(t, fields), nil)
				require.NoError(t, r.Start(t.Context(), emit.Routes{output, output, output}, stored))
				r.send(values(0, keys))
				r.flush()
				require.NoError(t, r.Unfinished())
				assert.Equal(t, keys, flushed, name)
			})
		}
	}
}
