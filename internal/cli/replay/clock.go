package replay

import (
	"strings"
	"time"

	"example.com/tidemark/internal/engine"
)

// disableClockSettings turns off the settings that read the clock, unless arrivals can stand in for it.
func (l *EventLog) disableClockSettings() {
	policy := &l.Settings.Watermark
	var names []string
	for _, setting := range []struct {
		name string
		on   bool
	}{
		{"watermark.max_future_skew", policy.GuardFuture},
		{"watermark.idle_timeout", policy.IdleTimeout != 0},
		{"watermark.advance_when_idle", policy.AdvanceWhenIdle},
		{"watermark.forget_after", l.Settings.ForgetAfter != 0},
	} {
		if setting.on {
			names = append(names, setting.name)
		}
	}
	switch list := strings.Join(names, ", "); {
	case len(names) == 0:
	case l.HasArrival:
		l.Notes = append(l.Notes, "Settings that read the clock follow watermark.arrival_mapping: "+list+".")
	default:
		l.Notes = append(l.Notes, "Without watermark.arrival_mapping, settings that read the clock are off in this replay: "+list+".")
		policy.GuardFuture, policy.IdleTimeout, policy.AdvanceWhenIdle, l.Settings.ForgetAfter = false, 0, false, 0
	}
}

// arrivalClock is the engine's clock in a replay: the latest arrival so far.
type arrivalClock struct {
	engine *engine.Engine
	// tickEvery is zero if no setting has a timer.
	tickEvery time.Duration
	// eventsPerTick keeps the cost of looking at every source in proportion to the events.
	eventsPerTick int

	started            bool
	first, now, ticked int64
	events             int
}

func newArrivalClock(e *engine.Engine, settings *engine.Config, sources int) arrivalClock {
	c := arrivalClock{engine: e}
	switch idle, forget := settings.Watermark.IdleTimeout, settings.ForgetAfter; {
	case forget != 0: // A silent source is forgotten after 64 ticks, so ticks cannot pile up over dead sources.
		c.tickEvery = max(forget/64, 1)
	case idle != 0 && settings.PerSource:
		c.tickEvery, c.eventsPerTick = max(idle/16, 1), sources/64
	case idle != 0:
		c.tickEvery = 1
	}
	return c
}

// arrive moves the clock to an arrival. A source's own timers run before each of its events in any case.
func (c *arrivalClock) arrive(arrival int64) {
	if !c.started {
		c.started, c.first, c.now, c.ticked = true, arrival, arrival, arrival
	}
	c.now = max(c.now, arrival)
	clock := engine.Clock{Wall: c.now, Idle: Between(c.first, c.now)}
	c.events++
	if Between(c.ticked, c.now) < c.tickEvery || c.events < c.eventsPerTick {
		c.engine.SetClock(clock)
		return
	}
	c.ticked, c.events = c.now, 0
	c.engine.Tick(clock)
}

// Between is the time from one instant to another, and stops at the ends of a Duration's range.
func Between(from, to int64) time.Duration {
	const longest = 1<<63 - 1
	switch span := to - from; {
	case to > from && span < 0:
		return longest
	case to < from && span > 0:
		return -longest
	default:
		return time.Duration(span)
	}
}
