package windowing

import (
	"cmp"
	"container/heap"
	"slices"
	"strings"
)

// ranking is a heap of a bag's elements, the commonest first. A bag gets one
// with its first result and keeps it in order, so that the next result does not
// cost a pass over its elements.
type ranking struct {
	bag *bag
	// order has indexes into bag.elements, and each element has its place in it.
	order []int32
}

func newRanking(b *bag) *ranking {
	r := &ranking{bag: b, order: make([]int32, len(b.elements))}
	for i := range r.order {
		r.order[i], b.elements[i].place = int32(i), int32(i)
	}
	heap.Init(r)
	return r
}

// leaders gives the k commonest elements, in order. Each is a child of one before it, so the cost depends on k alone.
func (r *ranking) leaders(k int) []element {
	leaders := make([]element, 0, min(k, len(r.order)))
	candidates := append(make([]int, 0, 16), 0) // Places in the heap, the commonest last.
	for range cap(leaders) {
		best := candidates[len(candidates)-1]
		candidates, leaders = candidates[:len(candidates)-1], append(leaders, *r.at(best))
		for child := 2*best + 1; child < min(2*best+3, len(r.order)); child++ {
			i, _ := slices.BinarySearchFunc(candidates, child, func(a, b int) int { return byRank(r.at(b), r.at(a)) })
			candidates = slices.Insert(candidates, i, child)
		}
	}
	return leaders
}

// add takes the bag's last element.
func (r *ranking) add() {
	last := int32(len(r.order))
	r.order, r.bag.elements[last].place = append(r.order, last), last
	heap.Fix(r, int(last))
}

func (r *ranking) at(place int) *element { return &r.bag.elements[r.order[place]] }

func (r *ranking) Len() int           { return len(r.order) }
func (r *ranking) Less(i, j int) bool { return byRank(r.at(i), r.at(j)) < 0 }

func (r *ranking) Swap(i, j int) {
	r.order[i], r.order[j] = r.order[j], r.order[i]
	r.at(i).place, r.at(j).place = int32(i), int32(j)
}

// Push is never called, since add fixes its element in place.
func (r *ranking) Push(any) {}

func (r *ranking) Pop() any {
	r.order = r.order[:len(r.order)-1]
	return nil
}

// byRank puts the commonest first.
func byRank(a, b *element) int {
	if a.count != b.count {
		return cmp.Compare(b.count, a.count)
	}
	return compareJSON(a.name, b.name)
}

// compareJSON orders numbers by value and all else by its text.
func compareJSON(a, b string) int {
	if isDigits(a) && isDigits(b) { // Ids are common, and tie often.
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	}
	if isNumber(a) && isNumber(b) {
		x, errX := ParseDecimal([]byte(a))
		y, errY := ParseDecimal([]byte(b))
		if errX == nil && errY == nil {
			return x.compare(y)
		}
	}
	// Without its closing quote, "a" comes before "a b".
	return strings.Compare(strings.TrimSuffix(a, `"`), strings.TrimSuffix(b, `"`))
}

func isNumber(json string) bool { return json != "" && (json[0] == '-' || json[0]-'0' <= 9) }

func isDigits(json string) bool {
	return !strings.ContainsFunc(json, func(r rune) bool { return r < '0' || r > '9' })
}
