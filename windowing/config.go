package windowing

import (
	"errors"
	"fmt"
	"time"
)

// Kind says how events are grouped in time.
type Kind string

// The kinds of window.
const (
	Tumbling   Kind = "tumbling"
	Sliding    Kind = "sliding"
	Cumulative Kind = "cumulative"
	Session    Kind = "session"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	// MaxDuration is the longest size, gap, offset or lateness.
	MaxDuration = 50 * 366 * day
	// MaxWindowsPerEvent is the most windows that one event may belong to.
	MaxWindowsPerEvent = 100_000
)

// Period is a length of time on a calendar. Exactly one field is set.
type Period struct {
	// Duration follows the calendar of the zone when it is a whole number of days.
	Duration time.Duration
	// Weeks start on Monday.
	Weeks  int
	Months int
}

func (p Period) isZero() bool { return p == Period{} }

// fixed is the length on a clock that never changes, and zero for months.
func (p Period) fixed() time.Duration { return p.Duration + time.Duration(p.Weeks)*week }

// longest bounds the length, give or take a change of the clock.
func (p Period) longest() time.Duration { return p.fixed() + time.Duration(p.Months)*31*day }

// String spells the period as a config does.
func (p Period) String() string {
	switch {
	case p.Months != 0:
		return fmt.Sprintf("%dmo", p.Months)
	case p.Weeks != 0:
		return fmt.Sprintf("%dw", p.Weeks)
	case p.Duration != 0 && p.Duration%day == 0:
		return fmt.Sprintf("%dd", p.Duration/day)
	}
	return p.Duration.String()
}

// Config describes a set of windows. Fields that a kind does not use stay zero.
type Config struct {
	Kind Kind
	// Size is the length of a tumbling or sliding window, and of the longest cumulative one.
	Size Period
	// Slide is the distance between the starts of sliding windows.
	Slide Period
	// Step is the distance between the ends of cumulative windows.
	Step Period
	// Gap is the silence that ends a session.
	Gap time.Duration
	// SplitEvery cuts sessions where tumbling windows of this size end.
	SplitEvery Period
	// Offset shifts the grid, which starts at the Unix epoch.
	Offset time.Duration
	// Zone is the clock that the grid follows. Nil is UTC.
	Zone *time.Location

	// AllowedLateness is how long after its end a window takes corrections.
	AllowedLateness time.Duration
	Aggregates      []Aggregate
	// Stored lists the aggregates of the state that Restore is given, if they differ from
	// Aggregates. The next Changes then rewrites every window. An aggregate that
	// is new is null in the windows that hold restored events.
	Stored []StoredAggregate

	// EarlyEvery emits changed windows each time the watermark crosses a multiple of it.
	EarlyEvery time.Duration
	// Delta makes each result cover only the events not yet reported.
	Delta bool
	// OnExpiry emits one last result when a window stops taking corrections.
	OnExpiry bool
	// EmptyFor gives a key empty windows until this long after the end of its last one with events.
	EmptyFor time.Duration

	// MaxCells limits the open slices and sessions. Zero is no limit.
	MaxCells int
	// MaxValues limits what a distinct_count, top or collect holds in one cell. Zero is no limit.
	MaxValues int
}

// Validate reports the first setting that cannot work, and how to fix it.
func (c *Config) Validate() error {
	if err := errors.Join(c.validateLengths(), c.validateFields()); err != nil {
		return err
	}
	if err := c.validateGrid(); err != nil {
		return err
	}
	for i, aggregate := range c.Aggregates {
		if err := aggregate.Validate(); err != nil {
			return fmt.Errorf("aggregates.%d: %w", i, err)
		}
	}
	return c.validateStored()
}

func (c *Config) validateLengths() error {
	for _, length := range []struct {
		field string
		Period
	}{
		{"window.size", c.Size},
		{"window.slide", c.Slide},
		{"window.step", c.Step},
		{"window.split_every", c.SplitEvery},
		{"window.gap", Period{Duration: c.Gap}},
		{"window.offset", Period{Duration: c.Offset.Abs()}},
		{"late.allowed_lateness", Period{Duration: c.AllowedLateness}},
		{"emit.early_every", Period{Duration: c.EarlyEvery}},
		{"emit.empty_for", Period{Duration: c.EmptyFor}},
	} {
		switch {
		case min(int64(length.Duration), int64(length.Weeks), int64(length.Months)) < 0:
			return fmt.Errorf("%s is negative: give a length of time, such as 5m", length.field)
		case length.Duration > MaxDuration || length.Weeks > int(MaxDuration/week) || length.Months > 50*12:
			return fmt.Errorf("%s is over the limit of 50 years: shorten it", length.field)
		case length.Duration != 0 && length.Weeks != 0 || length.Months != 0 && length.fixed() != 0:
			return fmt.Errorf("%s mixes months, weeks and a duration: use one of them", length.field)
		}
	}
	return nil
}

func (c *Config) validateFields() error {
	session := c.Kind == Session
	if !session && c.Kind != Tumbling && c.Kind != Sliding && c.Kind != Cumulative {
		return fmt.Errorf("window.type %q is unknown: use tumbling, sliding, cumulative or session", c.Kind)
	}
	fields := []struct {
		name         string
		set, belongs bool
		optional     bool
		otherwise    string
	}{
		{"window.gap", c.Gap != 0, session, false, "set window.type: session"},
		{"window.slide", !c.Slide.isZero(), c.Kind == Sliding, false, "set window.type: sliding"},
		{"window.step", !c.Step.isZero(), c.Kind == Cumulative, false, "set window.type: cumulative"},
		{"window.split_every", !c.SplitEvery.isZero(), session, true, "set window.type: session"},
		{"window.size", !c.Size.isZero(), !session, false, "use window.split_every to bound a session"},
		{"emit.empty_for", c.EmptyFor != 0, !session, true, "choose another window.type"},
	}
	for _, field := range fields {
		if field.set && !field.belongs {
			return fmt.Errorf("%s means nothing for a %s window: remove it, or %s", field.name, c.Kind, field.otherwise)
		}
	}
	for _, field := range fields {
		if !field.set && field.belongs && !field.optional {
			return fmt.Errorf("a %s window needs %s: set it above zero, such as 5m", c.Kind, field.name)
		}
	}
	if session && c.SplitEvery.isZero() && c.Offset != 0 {
		return errors.New("window.offset means nothing for a session without window.split_every: remove it")
	}
	return nil
}

// stride is the distance between the ends of windows.
func (c *Config) stride() (field string, stride Period) {
	switch c.Kind {
	case Sliding:
		return "window.slide", c.Slide
	case Cumulative:
		return "window.step", c.Step
	case Session:
		return "window.split_every", c.SplitEvery
	default:
		return "window.size", c.Size
	}
}

func (c *Config) validateGrid() error {
	field, stride := c.stride()
	if c.Kind == Session {
		return nil
	}
	divides := c.Size.Months == 0 && stride.Months == 0 && c.Size.fixed()%stride.fixed() == 0
	switch {
	case stride.longest() > c.Size.longest():
		return fmt.Errorf("%s (%s) is over window.size (%s), which would leave events in no window: make it at most the size", field, stride, c.Size)
	case stride.Months != 0 && c.Size.Months == 0, c.Kind == Sliding && stride.Months == 0 && c.Size.Months != 0:
		return fmt.Errorf("window.size (%s) and %s (%s) mix months with fixed lengths: give both in months, or both in days", c.Size, field, stride)
	case c.Size.longest()/stride.longest() > MaxWindowsPerEvent:
		return fmt.Errorf("window.size ÷ %s puts each event in over %d windows: raise %s", field, MaxWindowsPerEvent, field)
	case c.Kind == Sliding && followsClock(c.Zone) && stride.Months == 0 && !divides && (stride.fixed()%day != 0 || c.Size.fixed()%day != 0):
		return fmt.Errorf("with window.timezone, window.size (%s) must be a multiple of window.slide (%s), or both whole days", c.Size, stride)
	case c.Kind == Cumulative && !divides && !c.stepsThroughMonths():
		return fmt.Errorf("window.step (%s) does not divide window.size (%s): choose a step that does, such as 1d for 1mo", stride, c.Size)
	case c.Kind == Cumulative && followsClock(c.Zone) && stride.fixed()%day != 0 && c.Size.fixed()%day == 0 && day%stride.fixed() != 0:
		return fmt.Errorf("with window.timezone, window.step (%s) must divide a day or be whole days", stride)
	case c.EmptyFor != 0 && c.EmptyFor < stride.fixed()+time.Duration(stride.Months)*28*day:
		return fmt.Errorf("emit.empty_for (%s) is too short for one empty window: make it at least %s (%s)", c.EmptyFor, field, stride)
	}
	return nil
}

func (c *Config) stepsThroughMonths() bool {
	if c.Step.Months != 0 {
		return c.Size.Months%c.Step.Months == 0
	}
	return c.Size.Months != 0 && day%c.Step.fixed() == 0
}

func followsClock(zone *time.Location) bool { return zone != nil && zone.String() != "UTC" }
