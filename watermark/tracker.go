package watermark

import (
	"container/heap"
	"container/list"
	"math"
	"time"
)

// Tracker combines the watermarks of sources. It is for one goroutine at a time.
type Tracker struct {
	config    *Config
	watermark int64
	adaptive  adaptiveDelay

	sources map[string]*source
	// latest spares a lookup, as events come in runs from one source.
	latest *source
	// active and byHeard both hold the sources that are not idle.
	active  slowestFirst
	byHeard list.List
	// fastest is the highest watermark of any source.
	fastest int64

	// These are readings of the idle clock.
	now, firstHeard, lastEvent time.Duration
	// idleBase is where the watermark stands at lastEvent once every source is idle.
	idleBase int64

	// sourceBytes counts the sources that have spoken.
	sourceBytes int64

	changed []*source
	// forgotten names the sources that are yet to be deleted from the store.
	forgotten []string
	stored    storedHeader
}

// NewTracker starts with no source and no watermark. It keeps config, which many trackers may share.
func NewTracker(config *Config) *Tracker {
	return &Tracker{
		config: config, sources: map[string]*source{}, adaptive: adaptiveDelay{delay: math.MaxInt64},
		watermark: None, fastest: None, idleBase: None, stored: storedHeader{watermark: None},
	}
}

// Watermark is the time up to which events are taken to have arrived, or None.
func (t *Tracker) Watermark() int64 { return t.watermark }

// Delay is how far a source's watermark now trails its highest stamp.
func (t *Tracker) Delay() time.Duration {
	if t.config.AdaptiveQuantile != 0 {
		return min(t.config.Delay, t.adaptive.delay)
	}
	return t.config.Delay
}

// Observe takes an event's time, and returns how far behind its source's highest
// it was. The arrival matters only under Config.GuardFuture.
func (t *Tracker) Observe(name []byte, stamp, arrival int64) (lateness time.Duration) {
	if highest := t.Settled(name); stamp <= highest && highest != None {
		return distance(stamp, highest)
	}
	s := t.hear(name)
	if stamp < s.stamps.highest {
		lateness = distance(stamp, s.stamps.highest)
	}
	s.stamps.observe(t.config.trusted(stamp, arrival), t.config.MaxJump)
	if t.config.AdaptiveQuantile != 0 {
		t.adaptive.observe(lateness, t.config.AdaptiveQuantile)
	}
	if t.config.DeclaredOnly {
		t.move(s, None)
	} else {
		t.move(s, shift(s.stamps.highest, -t.Delay()))
	}
	return lateness
}

// Settled is the highest stamp of a source, if observing one that is no higher
// would now change nothing, and None otherwise.
//
// Deprecated: It serves only Tidemark's own packages.
func (t *Tracker) Settled(name []byte) (highest int64) {
	if s := t.latest; s != nil && s.name == string(name) && t.isUpToDate(s) {
		return s.stamps.highest
	}
	return None
}

func (t *Tracker) isUpToDate(s *source) bool {
	return s.changed && s.heard == t.now && t.lastEvent == t.now && len(s.stamps.doubted) == 0 && t.config.AdaptiveQuantile == 0
}

// Declare takes a watermark that a source states itself, under the same guards as a stamp.
func (t *Tracker) Declare(name []byte, watermark, arrival int64) {
	s := t.hear(name)
	s.declared.observe(t.config.trusted(watermark, arrival), t.config.MaxJump)
	t.move(s, s.declared.highest)
}

// Await makes the watermark wait for a source, whether or not it has spoken,
// and restarts its idle time. Call it again for as long as the source's silence
// is not its own doing.
func (t *Tracker) Await(name []byte) { t.hear(name) }

// Raise moves the watermark up to a time, whatever the sources say.
func (t *Tracker) Raise(watermark int64) {
	t.watermark, t.idleBase = max(t.watermark, watermark), max(t.idleBase, watermark)
}

// Tick sets the idle clock, which starts at zero with the process and must not
// go back. The caller stops it while it is the reason that sources are silent.
func (t *Tracker) Tick(now time.Duration) {
	t.now = now
	if t.config.IdleTimeout == 0 {
		return
	}
	for first := t.byHeard.Front(); first != nil; first = t.byHeard.Front() {
		s := first.Value.(*source)
		if now-s.heard < t.config.IdleTimeout {
			break
		}
		t.setIdle(s)
	}
	t.combine()
}

// Missing counts the expected sources that have never spoken and are still waited for.
func (t *Tracker) Missing() int {
	if t.config.IdleTimeout != 0 && len(t.sources) > 0 && t.Waited() >= t.config.IdleTimeout {
		return 0
	}
	return max(t.config.ExpectedSources-len(t.sources), 0)
}

func (t *Tracker) hear(name []byte) *source {
	s := t.latest
	if s == nil || s.name != string(name) {
		s = t.sourceOf(name)
		t.latest = s
	}
	if s.idle() {
		s.heardPlace = t.byHeard.PushBack(s)
		heap.Push(&t.active, s)
	} else if s.heard != t.now {
		t.byHeard.MoveToBack(s.heardPlace)
	}
	s.heard = t.now
	return s
}

func (t *Tracker) sourceOf(name []byte) *source {
	s := t.sources[string(name)]
	if s == nil {
		if len(t.sources) == 0 {
			// Sources never heard are timed from here, so a quiet start does not write them off.
			t.firstHeard, t.lastEvent = t.now, t.now
		}
		s = &source{name: string(name), stamps: highWater{highest: None}, declared: highWater{highest: None}, watermark: None}
		t.sources[s.name] = s
	}
	return s
}

// move follows an event from a source.
func (t *Tracker) move(s *source, watermark int64) {
	if !s.changed {
		t.countBytes(s)
		s.changed, t.changed = true, append(t.changed, s)
	}
	if watermark > s.watermark {
		s.watermark, t.fastest = watermark, max(t.fastest, watermark)
		if len(t.active) > 1 {
			heap.Fix(&t.active, s.place)
		}
	}
	t.combine()
	t.lastEvent, t.idleBase = t.now, max(t.watermark, t.fastest)
}

func (t *Tracker) combine() {
	switch {
	case len(t.sources) < t.config.ExpectedSources && t.Missing() > 0:
		// The watermark stays, or the events of a source yet to speak would be late.
	case len(t.active) > 0:
		t.watermark = max(t.watermark, t.active[0].watermark)
	case t.config.AdvanceWhenIdle:
		t.watermark = max(t.watermark, shift(t.idleBase, t.Silence()))
	default:
		t.watermark = max(t.watermark, t.fastest)
	}
}
