package driver

import (
	"math"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/engine"
)

// SourceBatch is messages from one place, and what the caller knows of that place.
type SourceBatch struct {
	Batch service.MessageBatch
	// Source, as canonical JSON, is that of every event.
	Source []byte
	// Refusal rejects every event.
	Refusal error
	// Note is stored in the commit that covers the batch, unless a later run's is.
	Note Note
	// Relayed marks signals that another driver was given too. That one rejects any that is wrong.
	Relayed bool
}

// Note is an entry of the caller's in the store. Its key starts with state.NotePrefix.
type Note struct {
	Key   string
	Value []byte
}

// Sibling makes another driver for the same window. Only one of them warns of the first late or rejected event.
func (d *Driver) Sibling() *Driver {
	sibling := New(d.config, d.extractor, d.log)
	sibling.problems.warned = d.problems.warned
	return sibling
}

// Follow has watch called before the timers run, with the driver's lock held.
// It awaits the sources whose silence is not their own, and returns false to
// stop the idle clock. Call Follow before Start.
func (d *Driver) Follow(watch func(*engine.Engine) (listening bool)) {
	d.watcher = &watcher{watch: watch, longestStep: math.MaxInt64}
	if timeout := d.config.Engine.Watermark.IdleTimeout; timeout != 0 {
		d.watcher.longestStep = timeout / 2
	}
}

// watcher moves the engine's idle clock only just after a watch, and by less
// than the idle timeout, so that an awaited source cannot fall idle in between.
// A nil watcher leaves the clock as it is.
type watcher struct {
	watch       func(*engine.Engine) bool
	longestStep time.Duration
	// read is the driver's idle clock at the last tick, and told the engine's.
	read, told time.Duration
}

func (w *watcher) beforeTick(e *engine.Engine, clock engine.Clock) engine.Clock {
	if w == nil {
		return clock
	}
	if w.watch(e) {
		w.told += min(clock.Idle-w.read, w.longestStep)
	}
	w.read = clock.Idle
	return w.betweenTicks(clock)
}

func (w *watcher) betweenTicks(clock engine.Clock) engine.Clock {
	if w != nil {
		clock.Idle = w.told
	}
	return clock
}

func (w *watcher) restart() {
	if w != nil {
		w.read, w.told = 0, 0
	}
}

// Await makes the watermark wait for sources, whether or not they have spoken.
func (d *Driver) Await(sources ...[]byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, source := range sources {
		d.engine.Await(source)
	}
}
