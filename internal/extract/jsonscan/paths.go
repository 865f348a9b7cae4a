// Package jsonscan checks a JSON document and finds chosen values in it, in one
// pass and without allocating. It accepts what encoding/json accepts, up to
// MaxDepth, and finds what a Bloblang path finds.
package jsonscan

import "strconv"

// Kind is the type of a value.
type Kind uint8

// The kinds of value.
const (
	Missing Kind = iota
	Null
	False
	True
	Number
	// PlainString is ASCII with no escapes, so its text is its value.
	PlainString
	String
	Object
	Array
)

// Token is where a value lies in its document, quotes and brackets included.
type Token struct {
	Kind       Kind
	Start, End int
}

// Paths is the set of values to find. The zero Paths finds only the whole
// document. Once filled, it is safe for concurrent use.
type Paths struct {
	root node
	last int
}

type node struct {
	name     string
	index    int // the array element that name stands for, or negative
	slot     int
	children []*node
}

// Add asks for the value at a path, and returns its place among a scan's tokens.
// A segment that is a number in its plain spelling also indexes an array.
func (p *Paths) Add(path ...string) (slot int) {
	at := &p.root
	for _, name := range path {
		child := at.member([]byte(name))
		if child == nil {
			p.last++
			child = &node{name: name, index: -1, slot: p.last}
			if index, err := strconv.Atoi(name); err == nil && strconv.Itoa(index) == name {
				child.index = index
			}
			at.children = append(at.children, child)
		}
		at = child
	}
	return at.slot
}

// Len is the number of tokens that a scan fills.
func (p *Paths) Len() int { return p.last + 1 }

func (n *node) member(name []byte) *node {
	for _, child := range n.children {
		if child.name == string(name) {
			return child
		}
	}
	return nil
}

func (n *node) element(index int) *node {
	for _, child := range n.children {
		if child.index == index {
			return child
		}
	}
	return nil
}

// forget drops what was found below n, since the last of two equal names wins.
func (n *node) forget(tokens []Token) {
	for _, child := range n.children {
		tokens[child.slot] = Token{}
		child.forget(tokens)
	}
}
