package windowing

import (
	"math"
	"sort"
	"time"
)

// maxZoneOffset bounds how far any clock has been from UTC.
const maxZoneOffset = day

// zone lists the stretches in which a zone's clock rulers evenly, in order.
type zone []stretch

type stretch struct {
	start  int64
	offset int64 // clock reading minus instant
}

func newZone(location *time.Location) zone {
	if !followsClock(location) {
		return nil
	}
	t, last := time.Unix(0, math.MinInt64).In(location), time.Unix(0, math.MaxInt64).Add(-2*maxZoneOffset)
	var z zone
	for t.Before(last) {
		_, seconds := t.Zone()
		if offset := int64(seconds) * int64(time.Second); z == nil || offset != z[len(z)-1].offset {
			z = append(z, stretch{t.UnixNano(), offset})
		}
		_, end := t.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(t) { // Go ends rule-based leap years a day early.
			end = t.Add(day)
		}
		t = end
	}
	return z
}

func (z zone) find(t int64) int {
	return sort.Search(len(z), func(i int) bool { return z[i].start > t }) - 1
}

// firstReading is the first instant at which the clock shows wall or later.
func (z zone) firstReading(wall int64) int64 {
	i := z.find(wall - int64(maxZoneOffset))
	for i+1 < len(z) && wall-z[i].offset >= z[i+1].start {
		i++
	}
	return max(wall-z[i].offset, z[i].start)
}

// dateRuler marks days, weeks or months, each at its first instant. A date that
// the zone skips shares its mark with the next.
type dateRuler struct {
	wall ruler
	zone zone
}

func (r dateRuler) at(i int64) int64 { return r.zone.firstReading(r.wall.at(i)) }

func (r dateRuler) index(t int64) int64 {
	i := r.wall.index(t + r.zone[r.zone.find(t)].offset)
	for r.at(i+1) <= t { // The clock was set back across a mark.
		i++
	}
	return i
}

// clockRuler marks each time the clock shows, or jumps over, a multiple of the
// period. A reading that comes twice is marked twice.
type clockRuler struct {
	zone   zone
	rulers []stretchRuler // one for each stretch
}

// stretchRuler has the marks within one stretch.
type stretchRuler struct {
	fixedRuler
	renumber int64 // added to the indexes of fixedRuler
	before   int64 // index of the last mark before the stretch
}

// newClockRuler gives each mark the index of the one that is skip marks earlier.
func newClockRuler(period, origin, skip int64, z zone) ruler {
	// Whole periods come out of the origin, so that no transition overflows.
	origin %= period
	rulers := make([]stretchRuler, len(z))
	rulers[0] = stretchRuler{fixedRuler{period, origin - z[0].offset}, -skip, math.MinInt64}
	for i := 1; i < len(z); i++ {
		previous, start := rulers[i-1], z[i].start
		next := stretchRuler{fixedRuler: fixedRuler{period, origin - z[i].offset}, before: previous.index(start-1) + previous.renumber}
		next.renumber = next.before - next.index(start)
		if next.index(start) > min(next.index(start-1), previous.index(start-1)) {
			next.renumber++
		}
		rulers[i] = next
	}
	return clockRuler{z, rulers}
}

func (r clockRuler) index(t int64) int64 {
	within := r.rulers[r.zone.find(t)]
	return within.index(t) + within.renumber
}

func (r clockRuler) at(index int64) int64 {
	i := sort.Search(len(r.rulers), func(i int) bool { return r.rulers[i].before >= index }) - 1
	return max(r.rulers[i].at(index-r.rulers[i].renumber), r.zone[i].start)
}
