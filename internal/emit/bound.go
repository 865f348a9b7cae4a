package emit

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/watermark"
)

// A result's event_window_complete_until closes windows in a second component, so it
// must not get there ahead of an earlier result. An output may take one message of a
// write and refuse the one before it. Two rules keep the promise all the same:
//
//  1. A result that raises the bound begins a new write.
//  2. Where it cannot wait for that, because a result is set aside or the output is
//     behind, it states a lower bound. A later write makes up the difference.

// Rule 1 would cost sessions a write for each result, so it holds only within these limits.
const (
	exactBoundsFor    = 100 * time.Millisecond
	exactBoundsQueued = 1000
)

// bound is a result's place among those of its origin.
type bound struct {
	// isSet is false for an event, and for a result that format 1 stored.
	isSet  bool
	origin string
	// No result in the message is before floor, and none after the message is before until.
	floor, until int64
}

func boundOf(result *engine.Result) bound {
	return bound{true, result.Origin, result.CompleteUntil, result.CompleteUntil}
}

func setCompleteUntil(payload *service.Message, until int64) {
	if until == watermark.None {
		payload.MetaDelete(metaCompleteUntil)
	} else {
		payload.MetaSetMut(metaCompleteUntil, engine.FormatTime(until))
	}
}

// origins has an entry for each origin with undelivered results.
type origins map[string]*origin

type origin struct {
	// floors counts the undelivered messages, lowest floor first.
	floors []floorCount
	// withheld is the highest bound that rule 2 has lowered.
	withheld int64
}

type floorCount struct {
	floor    int64
	messages int
}

// count adds a message, or with -1 takes it out.
func (all origins) count(b bound, sign int) {
	if !b.isSet {
		return
	}
	o := all[b.origin]
	if o == nil {
		o = &origin{withheld: watermark.None}
		all[b.origin] = o
	}
	i, found := slices.BinarySearchFunc(o.floors, b.floor, func(c floorCount, floor int64) int { return cmp.Compare(c.floor, floor) })
	if !found {
		o.floors = slices.Insert(o.floors, i, floorCount{floor: b.floor})
	}
	o.floors[i].messages += sign
	switch {
	case o.floors[i].messages > 0:
	case i == 0:
		o.floors = o.floors[1:]
	default:
		o.floors = slices.Delete(o.floors, i, i+1)
	}
}

func (all origins) dropIfDelivered(b bound) {
	if b.isSet && len(all[b.origin].floors) == 0 {
		delete(all, b.origin)
	}
}

// state gives the bound that an undelivered message may state now, by rule 2.
func (o *origin) state(b bound) int64 {
	others := o.floors
	if others[0] == (floorCount{b.floor, 1}) {
		others = others[1:]
	}
	lowest := int64(math.MaxInt64)
	if len(others) > 0 {
		lowest = others[0].floor
	}
	if b.until > lowest {
		o.withheld = max(o.withheld, b.until)
	}
	return min(max(b.until, o.withheld), lowest)
}

// restateBound corrects the copy of a message that is about to be written.
func (w *outputWriter) restateBound(payload *service.Message, b bound) {
	if !b.isSet || w.keepsBounds {
		return
	}
	if until := w.outbox.origins[b.origin].state(b); until != b.until {
		setCompleteUntil(payload, until)
	}
}

// beforeRaise counts the messages before the first that raises a bound, by rule 1.
// Unless isExact, only an origin's highest bound counts, and rule 2 sees to the others.
func (all origins) beforeRaise(messages []Message, isExact bool) int {
	firstFloors := map[string]int64{}
	for i := range messages {
		b := messages[i].bound
		if !b.isSet {
			continue
		}
		first, seen := firstFloors[b.origin]
		if !seen {
			firstFloors[b.origin] = b.floor
			continue
		}
		floors := all[b.origin].floors
		if b.until > first && (isExact || b.until >= floors[len(floors)-1].floor) {
			return i
		}
	}
	return len(messages)
}
