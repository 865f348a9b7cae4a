package windowing

import (
	"fmt"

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
}

type element struct {
	name    string
	count   int64
	recount bool
}

// bags is the storage of an aggregate that grows with its values. It is stored
// by element, so that adding one does not rewrite the others.
type bags struct {
	rows[*bag]
	// counted is false where only an element's presence matters.
	counted bool
}

// collection is a column that embeds bags.
type collection interface{ elementBags() *bags }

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
	switch {
	case !known:
		owned := string(name)
		b.nameBytes += len(owned)
		b.index[owned] = len(b.elements)
		b.elements = append(b.elements, element{name: owned, count: count})
	case c.counted:
		e := &b.elements[i]
		e.count += count
		if i < b.stored && !e.recount {
			e.recount = true
			b.recount = append(b.recount, i)
		}
	}
}

func (c *bags) merge(into row, from []row) {
	for _, r := range from {
		for _, e := range c.elementsOf(r) {
			addElement(c, into, e.name, e.count)
		}
	}
}

// A bag's map starts with room for a few elements.
const (
	bagBytes     = 290
	elementBytes = 85
)

func (c *bags) bytesOf(r row) int {
	if b := c.at[r]; b != nil {
		return bagBytes + len(b.elements)*elementBytes + b.nameBytes
	}
	return 0
}

func (c *bags) growth(r row, value *Value, _ moment) int {
	if b := c.at[r]; b != nil {
		if _, known := b.index[string(value.json)]; known {
			return 0
		}
	}
	return c.growthBy(r, len(value.json))
}

// growthBy is the growth for a new element with a name of this length.
func (c *bags) growthBy(r row, nameBytes int) int {
	if c.at[r] == nil {
		return bagBytes + elementBytes + nameBytes
	}
	return elementBytes + nameBytes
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
