package windowing

import (
	"container/heap"
	"fmt"
	"slices"

	"example.com/tidemark/internal/store/wire"
)

// bag counts named elements, and knows which the store has yet to see.
type bag struct {
	index    map[string]int
	elements []element
	stored   int   // elements[:stored] are in the store
	recount  []int // those of them whose count has changed since
	// nameBytes is the length of all the names.
	nameBytes int
	// omitted counts the elements that a summary does not keep.
	omitted int
	// ranking is nil until a top has been read from the bag.
	ranking *ranking
}

type element struct {
	name    string
	count   int64
	recount bool
	// place is where the ranking has it.
	place int32
}

// bags is the storage of an aggregate that grows with its values. It is stored
// by element, so that adding one does not rewrite the others.
type bags struct {
	rows[*bag]
	// storesCounts is false where only an element's presence matters. It is then stored with a count of 1.
	storesCounts bool
	// cursorBytes is each element's share of the copy that a cursor keeps.
	cursorBytes int
}

// collection is a column that embeds bags.
type collection interface{ elementBags() *bags }

// counting is a collection whose result needs only a few of its elements, or none.
type counting interface {
	collection
	// summarise keeps what the result of a row needs.
	summarise(into, from row)
	// updateSummary follows an event with a value that the window now holds so many times.
	updateSummary(r row, value []byte, occurrences int64)
}

func (c *bags) elementBags() *bags { return c }

func (c *bags) elementsOf(r row) []element {
	if c.at[r] == nil {
		return nil
	}
	return c.at[r].elements
}

func (c *bags) bagOf(r row) *bag {
	if c.at[r] == nil {
		c.at[r] = &bag{index: map[string]int{}}
	}
	return c.at[r]
}

func (c *bags) add(r row, value *Value, _ moment) { addElement(c, r, value.json, 1) }

func addElement[T string | []byte](c *bags, r row, name T, count int64) {
	b := c.bagOf(r)
	i, known := b.index[string(name)]
	if !known {
		owned := string(name)
		b.nameBytes += len(owned)
		b.index[owned] = len(b.elements)
		b.elements = append(b.elements, element{name: owned, count: count})
		if b.ranking != nil {
			b.ranking.add()
		}
		return
	}
	e := &b.elements[i]
	e.count += count
	if c.storesCounts && i < b.stored && !e.recount {
		e.recount = true
		b.recount = append(b.recount, i)
	}
	if b.ranking != nil {
		heap.Fix(b.ranking, int(e.place))
	}
}

func (c *bags) countOf(r row, name []byte) int64 {
	if b := c.at[r]; b != nil {
		if i, known := b.index[string(name)]; known {
			return b.elements[i].count
		}
	}
	return 0
}

func (c *bags) merge(into row, from []row) {
	for _, r := range from {
		for _, e := range c.elementsOf(r) {
			addElement(c, into, e.name, e.count)
		}
	}
}

// subtract undoes the merge of a row into one that is never stored.
func (c *bags) subtract(from, r row) {
	b := c.at[from]
	for _, e := range c.elementsOf(r) {
		i := b.index[e.name]
		b.elements[i].count -= e.count
		if b.elements[i].count == 0 {
			b.remove(i)
		} else if b.ranking != nil {
			heap.Fix(b.ranking, int(b.elements[i].place))
		}
	}
}

// remove puts the last element in the place of the one at i.
func (b *bag) remove(i int) {
	last, name := len(b.elements)-1, b.elements[i].name
	if b.ranking != nil {
		heap.Remove(b.ranking, int(b.elements[i].place))
		if i != last {
			b.ranking.order[b.elements[last].place] = int32(i)
		}
	}
	b.elements[i], b.index[b.elements[last].name] = b.elements[last], i
	b.elements = slices.Delete(b.elements, last, last+1)
	b.nameBytes -= len(name)
	delete(b.index, name)
}

// A bag's map starts with room for a few elements.
const (
	bagBytes     = 310
	elementBytes = 85
)

func (c *bags) bytesOf(r row) int {
	if b := c.at[r]; b != nil {
		return bagBytes + len(b.elements)*(elementBytes+c.cursorBytes) + b.nameBytes
	}
	return 0
}

func (c *bags) growth(r row, value *Value, _ moment) int {
	if c.countOf(r, value.json) != 0 {
		return 0
	}
	return c.growthBy(r, len(value.json))
}

// growthBy is the growth for a new element with a name of this length.
func (c *bags) growthBy(r row, nameBytes int) int {
	growth := elementBytes + c.cursorBytes + nameBytes
	if c.at[r] == nil {
		return bagBytes + growth
	}
	return growth
}

func (c *bags) admit(merged []row, value *Value, maxValues int) error {
	size := c.sizeOf(merged)
	if maxValues == 0 || size < maxValues {
		return nil
	}
	// Near the limit it matters which values the rows share.
	r := merged[0]
	if len(merged) > 1 {
		r = scratch
		defer c.clear(scratch)
		c.merge(scratch, merged)
	}
	b := c.bagOf(r)
	if _, known := b.index[string(value.json)]; len(b.elements) < maxValues || known && len(b.elements) == maxValues {
		return nil
	}
	return tooManyValues(maxValues)
}

func (c *bags) sizeOf(merged []row) (size int) {
	for _, r := range merged {
		size += len(c.elementsOf(r))
	}
	return size
}

func tooManyValues(limit int) error {
	return fmt.Errorf("%w: the window already holds %d values", ErrTooManyValues, limit)
}

func (c *bags) encode(out []byte, _ row) []byte { return out }
func (c *bags) decode(row, *wire.Reader)        {}

// changes visits the elements that the store lacks, and counts them as stored.
func (c *bags) changes(r row, visit func(element)) {
	b := c.at[r]
	if b == nil {
		return
	}
	for _, i := range b.recount {
		b.elements[i].recount = false
		visit(b.elements[i])
	}
	for _, e := range b.elements[b.stored:] {
		if !c.storesCounts {
			e.count = 1
		}
		visit(e)
	}
	b.stored, b.recount = len(b.elements), b.recount[:0]
}

func (c *bags) storedElements(r row) []element {
	if c.at[r] == nil {
		return nil
	}
	return c.at[r].elements[:c.at[r].stored]
}

func (c *bags) restore(r row, name []byte, count int64) {
	addElement(c, r, name, count)
	c.at[r].stored = len(c.at[r].elements)
}
