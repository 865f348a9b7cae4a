package groupwindow

import (
	"slices"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// maxPackedParts is how many aggregates a packed event can skip.
const maxPackedParts = 63

// canPack reports a job whose parts are all counts, sums, minima and maxima.
func (j *job) canPack() bool {
	needsMore := func(c aggregate.Call) bool { return c.PackedParts() == nil }
	return !j.regroups && len(j.Window.Aggregates) <= maxPackedParts && !slices.ContainsFunc(j.Calls, needsMore)
}

// packing does what grouper.Process does before it touches a window.
type packing struct {
	*job
	events *windowing.PackedEvents
	// inputs has each value once, however many calls take it.
	inputs []packedInput
	// unused has a bit for each part that packed events never feed.
	unused  uint64
	key     []byte
	numbers []windowing.Decimal
}

type packedInput struct {
	*expr.Expr
	eval expr.Eval
	// parts has a bit for each that a NULL skips.
	parts uint64
	// number is its place in packing.numbers, or -1 if it is only counted.
	number int
}

func (j *job) newPacking() operator.Packing {
	p := &packing{job: j}
	reads, part := slices.Repeat([]int{-1}, len(j.Window.Aggregates)), 0
	for i := range j.Calls {
		call := &j.Calls[i]
		if len(call.Args) == 0 && call.Filter == nil { // COUNT(*) takes every row.
			part++
			continue
		}
		input := p.share(call.Input())
		for _, takes := range call.PackedParts() {
			input.parts |= 1 << part
			if takes == aggregate.TakesNothing {
				p.unused |= 1 << part
			}
			if takes == aggregate.TakesNumber && input.number < 0 {
				input.number, p.numbers = len(p.numbers), append(p.numbers, windowing.Decimal{})
			}
			if takes == aggregate.TakesNumber {
				reads[part] = input.number
			}
			part++
		}
	}
	p.events = windowing.NewPackedEvents(reads)
	return p
}

func (p *packing) share(value *expr.Expr) *packedInput {
	at := slices.IndexFunc(p.inputs, func(other packedInput) bool { return other.Equal(value) })
	if at < 0 {
		at, p.inputs = len(p.inputs), append(p.inputs, packedInput{Expr: value, eval: value.Compile(), number: -1})
	}
	return &p.inputs[at]
}

func (p *packing) Events() *windowing.PackedEvents { return p.events }

func (p *packing) Pack(time int64, columns []expr.Value) bool {
	if at := &columns[p.Time]; at.IsNull() || at.Int() != time {
		return false
	}
	skipped := p.unused
	for i := range p.inputs {
		input := &p.inputs[i]
		v, err := input.eval(columns)
		switch {
		case err != nil:
			return false
		case v.IsNull():
			skipped |= input.parts
			if input.number >= 0 {
				p.numbers[input.number] = windowing.Decimal{}
			}
		case input.number >= 0:
			number, ok := aggregate.PackedNumber(v, &input.Type)
			if !ok {
				return false
			}
			p.numbers[input.number] = number
		}
	}
	p.key = expr.AppendKeys(p.key[:0], p.Input, columns, p.Keys)
	return p.events.AppendSkipping(time, p.key, p.numbers, skipped)
}

var _ operator.Packer = (*grouper)(nil)

func (g *grouper) AddPacked(events *windowing.PackedEvents, from int, latest int64) int {
	return g.windows.AddPacked(events, from, latest)
}

func (g *grouper) QuietUntil() int64 { return g.windows.QuietUntil() }

func (g *grouper) Prefetch(events []*windowing.Event) { g.windows.Prefetch(events) }
