package join

import (
	"math"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Interval plans a join that emits a pair as soon as it has both rows. It hands its
// watermark on as it is: a later row's left time is at least that less Upper, and
// its right time at least that plus Lower.
func Interval(spec Spec, inputs ...operator.Input) operator.Node {
	return operator.Node{Name: "interval join", Inputs: inputs, New: func(context operator.Context) operator.Operator {
		return newInterval(spec, context, false)
	}}
}

// Window plans a join of rows with one window_time, which emits when their window ends.
func Window(spec Spec, inputs ...operator.Input) operator.Node {
	spec.Lower, spec.Upper = 0, 0
	return operator.Node{Name: "window join", Inputs: inputs, New: func(context operator.Context) operator.Operator {
		return newInterval(spec, context, true)
	}}
}

// matched is the mark of an outer side's row that has had a partner.
const matched = 1

// interval pairs two rows when the later one to come searches the other side's store,
// and only then stores that one. In a window join, a left row searches when it is due.
type interval struct {
	sides
	byWindow  bool
	watermark int64
	// searches holds the one that was told to yield, and those whose rows have come since.
	searches searchQueue
	columns  []expr.Value
}

func newInterval(spec Spec, context operator.Context, byWindow bool) *interval {
	return &interval{sides: newSides(spec, context), byWindow: byWindow, watermark: math.MinInt64, searches: newSearchQueue(context.Durable())}
}

// partnerTimes is the times that a row's partners can have, inclusive.
func (j *interval) partnerTimes(side int, time int64) (from, to int64) {
	if side == left {
		return operator.AddTime(time, j.Lower), operator.AddTime(time, j.Upper)
	}
	return operator.AddTime(time, -j.Upper), operator.AddTime(time, -j.Lower)
}

// due is the lowest watermark at which a row can get no more partners.
func (j *interval) due(side int, time int64) int64 {
	if j.byWindow {
		return dueAfter(operator.AddTime(time, operator.Millisecond-1))
	}
	_, last := j.partnerTimes(side, time)
	return dueAfter(last)
}

func (j *interval) Process(side int, row *operator.Row) (windowing.Outcome, error) {
	input := &j.Sides[side]
	time, err := row.Time(input.Time)
	if err != nil {
		return windowing.Refused, err
	}
	if !j.readKey(side, row.Columns) && !input.Outer {
		return windowing.Counted, nil
	}
	columns, due := row.Columns[:input.Kept], j.due(side, time)
	if due > j.watermark {
		if err := rowstore.Admit(j.context, j.key, row.Order, columns); err != nil {
			return windowing.Refused, err
		}
	}
	if j.byWindow {
		j.stores[side].Insert(j.key, time, row.Order, columns, due)
		return windowing.Counted, nil
	}
	s := j.newSearch(side, time, half{columns, expr.BorrowText(row.Order).Text()})
	if j.searches.Len() > 0 {
		j.searches.push(&s, searchWaiting)
	} else {
		j.search(&s)
	}
	return windowing.Counted, nil
}

// newSearch is for a row whose key has just been read.
func (j *interval) newSearch(side int, time int64, row half) search {
	from, _ := j.partnerTimes(side, time)
	return search{side: side, key: j.key, time: time, row: row, afterTime: from}
}

// search emits a row's pairs, and then stores the row. It reports false if it has yielded.
func (j *interval) search(s *search) bool {
	_, last := j.partnerTimes(s.side, s.time)
	partners := j.stores[1-s.side]
	for partner := range partners.After(s.key, s.afterTime, s.afterOrder) {
		if partner.Time > last {
			break
		}
		if j.context.ShouldYield() {
			j.searches.push(s, searchBegun)
			return false
		}
		if j.emitPair(s.side, s.row, partner) {
			s.isMatched = true
			j.markMatched(1-s.side, partner)
		}
		s.afterTime, s.afterOrder = partner.Time, partner.Order()
	}
	switch due := j.due(s.side, s.time); {
	case !j.byWindow && due > j.watermark:
		stored := j.stores[s.side].Insert(s.key, s.time, []byte(s.row.order), s.row.columns, due)
		if s.isMatched {
			j.markMatched(s.side, stored)
		}
	case !s.isMatched:
		j.emitAlone(s.side, s.row)
	}
	return true
}

// markMatched leaves an inner side's rows alone, so that a match does not store them again.
func (j *interval) markMatched(side int, e *rowstore.Entry) {
	if j.Sides[side].Outer {
		j.stores[side].SetMark(e, matched)
	}
}

func (j *interval) finishSearches() bool {
	for j.searches.Len() > 0 {
		if s := j.searches.pop(); !j.search(&s) {
			return false
		}
	}
	return true
}

func (j *interval) Advance(watermark int64) int64 {
	// The rows that wait to search came before this watermark, so it must not expire their partners.
	if j.finishSearches() {
		j.watermark = watermark
		j.expire(watermark)
	}
	if j.byWindow {
		return operator.FloorMillisecond(watermark)
	}
	return watermark
}

func (j *interval) Flush() {
	if j.finishSearches() {
		j.expire(math.MaxInt64)
	}
}

// next is the row that is due first. On a tie it is the left, which in a window join still needs the right.
func (j *interval) next() (side int, e *rowstore.Entry) {
	l, r := j.stores[left].Next(), j.stores[right].Next()
	if l == nil || r != nil && r.Due() < l.Due() {
		return right, r
	}
	return left, l
}

func (j *interval) expire(watermark int64) {
	j.stores[left].PrefetchDue(watermark)
	j.stores[right].PrefetchDue(watermark)
	for side, e := j.next(); e != nil && e.Due() <= watermark; side, e = j.next() {
		searches := j.byWindow && side == left
		if !searches && (!j.Sides[side].Outer || e.Mark() == matched) {
			j.stores[side].Discard(e)
			continue
		}
		if j.context.ShouldYield() {
			return
		}
		j.stores[side].Delete(e)
		j.columns = e.Columns(j.columns[:0])
		row := half{j.columns, e.Order()}
		if !searches {
			j.emitAlone(side, row)
			continue
		}
		j.key = append(j.key[:0], e.Key()...)
		if s := j.newSearch(side, e.Time, row); !j.search(&s) {
			return
		}
	}
}

func (j *interval) Changes(visit func(key, value []byte)) {
	j.stores[left].Changes(visit)
	j.stores[right].Changes(visit)
	j.searches.Changes(visit)
}

func (j *interval) Restore(key, value []byte) error {
	if len(key) > 0 && key[0] == searchPrefix {
		return j.searches.Restore(key, value)
	}
	return rowstore.RestoreOneOf(key, value, j.stores[:]...)
}

func (j *interval) Bytes() int64 {
	return j.stores[left].Bytes() + j.stores[right].Bytes() + j.searches.Bytes()
}

func (j *interval) Status() operator.Status {
	status := operator.Status{Held: j.stores[left].Len() + j.stores[right].Len() + j.searches.Len()}
	side, e := j.next()
	// The rows of an outer side are the ones whose results wait.
	if other := j.stores[1-side].Next(); other != nil && j.Sides[1-side].Outer && !j.Sides[side].Outer {
		side, e = 1-side, other
	}
	if e == nil {
		return status
	}
	status.Waiting, status.Input, status.Needs = true, side, e.Due()
	status.Next = windowing.Window{Start: e.Time, End: e.Time}
	if j.byWindow {
		status.Next = windowing.Window{Start: e.Due() - int64(j.WindowSize), End: e.Due()}
	}
	return status
}
