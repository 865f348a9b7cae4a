package driver

import (
	"math"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
)

// SourceBatch is messages from one place, and what the caller knows of that place.
type SourceBatch struct {
	Batch service.MessageBatch
	// Source, as canonical JSON, is that of every event.
	Source []byte
	// Refusal rejects every event.
	Refusal error
	// Note is stored in the commit that covers the batch, unless a later batch has one with the same key.
	Note Note
	// Relayed marks signals that another driver was given too. That one rejects any that is wrong.
	Relayed bool
	// BeforeEvents, if set, is told of each message before its events are applied.
	BeforeEvents func(*service.Message)

	// Feed takes the place of Batch for a receiver, whose events come without messages. It gives
	// them to apply, and returns the Note. StandIn makes a message for one that is late or rejected.
	Feed    func(e *engine.Engine, apply func(*engine.Event)) Note
	StandIn func(*engine.Event) *service.Message
}

// Note is an entry of the caller's in the store. Its key starts with format.NotePrefix.
type Note struct {
	Key   string
	Value []byte
}

// Config is the one given to New, unless Start found the state of a query that needs more columns.
func (d *Driver) Config() *config.Config { return d.config }

// Sibling makes another driver for the same component. Only one of them warns of the first late or rejected event.
func (d *Driver) Sibling(running engine.Config) *Driver {
	cfg := *d.config
	cfg.Engine = running
	sibling := New(&cfg, d.extractor, d.log)
	sibling.problems.warned = d.problems.warned
	return sibling
}

// Follow has watch called before the timers run, with the driver's lock held.
// It awaits the sources whose silence is not their own, and returns false to
// stop the idle clock. Call Follow before Start.
func (d *Driver) Follow(watch func(*engine.Engine) (listening bool)) {
	d.idleGate = &idleGate{watch: watch, longestStep: math.MaxInt64}
	if timeout := d.config.Engine.Watermark.IdleTimeout; timeout != 0 {
		d.idleGate.longestStep = timeout / 2
	}
}

// idleGate moves the engine's idle clock only just after a watch, and by less
// than the idle timeout, so that an awaited source cannot fall idle in between.
// A nil idleGate leaves the clock as it is.
type idleGate struct {
	watch       func(*engine.Engine) bool
	longestStep time.Duration
	// read is the driver's idle clock at the last tick, and told the engine's.
	read, told time.Duration
}

func (g *idleGate) beforeTick(e *engine.Engine, clock engine.Clock) engine.Clock {
	if g == nil {
		return clock
	}
	if g.watch(e) {
		g.told += min(clock.Idle-g.read, g.longestStep)
	}
	g.read = clock.Idle
	return g.betweenTicks(clock)
}

func (g *idleGate) betweenTicks(clock engine.Clock) engine.Clock {
	if g != nil {
		clock.Idle = g.told
	}
	return clock
}

func (g *idleGate) restart() {
	if g != nil {
		g.read, g.told = 0, 0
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

// DropSources stops the watermark from waiting for sources that will not speak again.
func (d *Driver) DropSources(sources []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, source := range sources {
		d.engine.DropSource([]byte(source))
	}
	d.passOn()
}
