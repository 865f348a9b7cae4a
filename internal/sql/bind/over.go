package bind

import (
	"slices"

	"example.com/tidemark/internal/engine/operator/over"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
	"example.com/tidemark/windowing"
)

// overCalls collects the OVER functions of one SELECT, with a node for each frame.
type overCalls struct {
	input *relation
	named []*syntax.NamedWindow
	overs []*Over
	ranks []*Rank
}

// apply puts the nodes after the input. Ranks come last, so that a filter can limit one.
func (o *overCalls) apply() *relation {
	r := o.input
	for _, step := range o.overs {
		step.Input = r.node
		r = r.then(step)
		r.rank = nil
	}
	// A rank in a window holds rows until it ends, so one by their own time must come before it.
	for _, inWindow := range []bool{false, true} {
		for _, rank := range o.ranks {
			if inWindow == (rank.Window != nil) {
				r = rank.follow(r)
			}
		}
	}
	return r
}

func (rank *Rank) follow(input *relation) *relation {
	if rank.Window != nil && !slices.Contains(input.times, rank.Window.Time) {
		panic(syntax.Errorf(rank.Pos, "one SELECT cannot rank within two different windows").WithFix("Rank each in a subquery, and then join them."))
	}
	rank.Input = input.node
	r := input.then(rank)
	r.rank = rank
	if window := rank.Window; window != nil {
		r.times = slices.DeleteFunc(slices.Clone(r.times), func(time ColumnID) bool { return !window.isTime(time) })
		r.windows = slices.DeleteFunc(slices.Clone(r.windows), func(w *Window) bool { return w.Time != window.Time })
	}
	return r
}

// resolve fills in what an OVER takes from the WINDOW clause. That can name only the entries before it.
func resolve(written *syntax.Over, named []*syntax.NamedWindow) syntax.Over {
	if written.Base == nil {
		return *written
	}
	var names []string
	for _, entry := range named {
		names = append(names, entry.Name.String())
	}
	at := slices.Index(names, written.Base.String())
	if at < 0 {
		panic(unknown(written.Base.Pos, "window", written.Base.String(), names, "Declare it, as in WINDOW w AS (PARTITION BY … ORDER BY ts)."))
	}
	resolved := resolve(named[at].Over, named[:at])
	if written.PartitionBy != nil {
		resolved.PartitionBy = written.PartitionBy
	}
	if written.OrderBy != nil {
		resolved.OrderBy = written.OrderBy
	}
	if written.Unit != "" {
		resolved.Unit, resolved.Bounds = written.Unit, written.Bounds
	}
	return resolved
}

func (s *scope) over(n *syntax.Node) *expr.Expr {
	if s.overs == nil {
		panic(syntax.Errorf(n.Pos, "OVER cannot stand in %s", s.clause).WithFix("Select it in a subquery, with a name, and use that name here."))
	}
	if !isAggregate(n) {
		if slices.Contains(expr.FunctionNames(), n.Text) {
			panic(syntax.Errorf(n.Pos, "%s is not an aggregate function", n.Text).WithFix("Put OVER right after the aggregate, as in ROUND(AVG(x) OVER w, 2)."))
		}
		panic(unknownFunction(n))
	}
	inner := s.in("another OVER")
	inner.overs, inner.seesAliases = nil, s.seesAliases && s.grouping != nil
	window, input := resolve(n.Over, s.overs.named), s.overs.input
	if window.OrderBy == nil {
		panic(syntax.Errorf(n.Over.Pos, "OVER needs ORDER BY, since a stream has no end").WithFix("Order it by a time attribute. %s", input.timeAdvice()))
	}
	call, partition := inner.newCall(n), inner.bindAll(window.PartitionBy)
	var order []SortKey
	for _, key := range window.OrderBy {
		order = append(order, s.sortKey(key, inner.bind(key.Value.Tree())))
	}
	at := window.OrderBy[0].Value.Pos
	if n.Text == "ROW_NUMBER" {
		return s.rank(at, partition, order)
	}
	time := input.requireTime(at, order[0].Value, "OVER's ORDER BY")
	if len(order) > 1 || order[0].Descending {
		panic(syntax.Errorf(at, "OVER is ordered by one time attribute, ascending").WithFix("Remove the rest. Rows of equal time go in the order that they came."))
	}
	frame := inner.frame(window)
	index := slices.IndexFunc(s.overs.overs, func(o *Over) bool {
		return o.Time == time && o.Frame == frame && slices.EqualFunc(o.Partition, partition, (*expr.Expr).Equal)
	})
	if index < 0 {
		s.countRelation(n.Pos)
		index = len(s.overs.overs)
		s.overs.overs = append(s.overs.overs, &Over{Partition: partition, Time: time, Frame: frame})
	}
	return s.addCall(n.Pos, &s.overs.overs[index].Calls, call)
}

func (s *scope) frame(window syntax.Over) over.Frame {
	frame := over.Frame{Rows: window.Unit == "ROWS", Unbounded: true}
	if window.Bounds == nil {
		return frame
	}
	first, last := window.Bounds[0], window.Bounds[len(window.Bounds)-1]
	if first.Following || first != last && !last.Current {
		panic(syntax.Errorf(last.Pos, "a frame must end at the current row").WithFix("Write BETWEEN … PRECEDING AND CURRENT ROW."))
	}
	frame.Unbounded = !first.Current && first.Distance == nil
	if first.Distance == nil {
		return frame
	}
	distance := s.bind(first.Distance.Tree())
	frame.Preceding = distance.Value.Int()
	fits := distance.Type.Kind == expr.Interval && !frame.Rows || distance.Type.IsInteger() && frame.Rows
	if !fits || !distance.IsConstant() || distance.Value.IsNull() || frame.Preceding < 0 || frame.Preceding > int64(windowing.MaxDuration) {
		panic(syntax.Errorf(first.Pos, "ROWS takes a number of rows, and RANGE a fixed interval of up to 50 years").
			WithFix("Write ROWS BETWEEN 3 PRECEDING AND CURRENT ROW, or RANGE BETWEEN INTERVAL '1' HOUR PRECEDING AND CURRENT ROW."))
	}
	return frame
}

func (s *scope) rank(at syntax.Position, partition []*expr.Expr, order []SortKey) *expr.Expr {
	s.countRelation(at)
	s.overs.input, partition = s.mergeBounds(s.overs.input, partition)
	input, first := s.overs.input, order[0].Value
	rank := &Rank{Pos: at, Window: input.windowAmong(partition), Partition: partition, OrderBy: order}
	rank.ByTime = len(order) == 1 && (input.isTime(first) || first.IsColumn() && input.isWindowed(first.Index))
	if rank.Window == nil && (len(order) > 1 || !input.isTime(first)) {
		if input.windows != nil {
			panic(syntax.Errorf(at, "ROW_NUMBER() is not partitioned by its window, so a later row could change its numbers").
				WithFix("Put both window_start and window_end in PARTITION BY, as they are."))
		}
		panic(syntax.Errorf(at, "with no window, ROW_NUMBER() is ordered by one time attribute, or a later row could change its numbers").
			WithFix("For a top N, read from a window function such as TUMBLE, and put window_start and window_end in PARTITION BY."))
	}
	rank.Column = s.newColumn("ROW_NUMBER()", expr.Of(expr.BigInt))
	s.overs.ranks = append(s.overs.ranks, rank)
	return s.Read(rank.Column)
}
