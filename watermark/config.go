package watermark

import "time"

// Config is a watermark policy. A zero field turns its feature off.
type Config struct {
	// Delay is how far a source's watermark trails the highest time seen there.
	Delay time.Duration
	// DeclaredOnly ignores event times: only Tracker.Declare moves a source.
	DeclaredOnly bool
	// AdaptiveQuantile, between 0 and 1, shortens Delay to that quantile of recent lateness.
	AdaptiveQuantile float64
	// ExpectedSources holds the watermark back until this many have spoken.
	ExpectedSources int
	// IdleTimeout is the silence after which a source stops holding the others back.
	IdleTimeout time.Duration
	// AdvanceWhenIdle lets the watermark follow the idle clock once every source is idle.
	AdvanceWhenIdle bool
	// GuardFuture turns MaxFutureSkew on, so that a skew of zero can be asked for.
	GuardFuture bool
	// MaxFutureSkew is how far ahead of its arrival an event may be stamped.
	MaxFutureSkew time.Duration
	// MaxJump is how far ahead of its source a stamp must be to move nothing, until ten come in a row.
	MaxJump time.Duration
}

// TooFarAhead reports a stamp that the caller should refuse, and not observe.
func (c *Config) TooFarAhead(stamp, arrival int64) bool {
	return c.GuardFuture && stamp > arrival && distance(arrival, stamp) > c.MaxFutureSkew
}

// trusted moves a stamp from the future back to its arrival.
func (c *Config) trusted(stamp, arrival int64) int64 {
	if c.GuardFuture {
		return min(stamp, arrival)
	}
	return stamp
}
