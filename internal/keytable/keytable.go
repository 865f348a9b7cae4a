// Package keytable finds the state of a key. Unlike a Go map it can be searched a step at a time, so
// that the cache misses of many keys overlap, and it hashes a key once for all that is done with it.
package keytable

import (
	"hash/maphash"
	"iter"
)

var seed = maphash.MakeSeed()

// Hash is the same for a key in every Table of a process.
func Hash(key []byte) uint64 { return maphash.Bytes(seed, key) }

// Table is open-addressed. It holds states by the hashes of their keys, and leaves comparing keys to the caller.
type Table[State any] struct {
	// slots has a length that is a power of two, and at least one that is empty.
	slots []slot[State]
	count int
}

type slot[State any] struct {
	hash  uint64
	state *State
}

// New gives an empty table.
func New[State any]() Table[State] { return Table[State]{slots: make([]slot[State], 2)} }

// Len counts the states.
func (t *Table[State]) Len() int { return t.count }

func (t *Table[State]) home(hash uint64) int { return int(hash & uint64(len(t.slots)-1)) }
func (t *Table[State]) next(i int) int       { return (i + 1) & (len(t.slots) - 1) }

// Prefetch reads where a search starts. The number means nothing.
func (t *Table[State]) Prefetch(hash uint64) int64 { return int64(t.slots[t.home(hash)].hash) }

// Guess is the first state with a hash, or nil. It is nearly always the right one.
func (t *Table[State]) Guess(hash uint64) *State {
	i := t.home(hash)
	for t.slots[i].state != nil && t.slots[i].hash != hash {
		i = t.next(i)
	}
	return t.slots[i].state
}

// WithHash yields every state with a hash.
func (t *Table[State]) WithHash(hash uint64) iter.Seq[*State] {
	return func(yield func(*State) bool) {
		for i := t.home(hash); t.slots[i].state != nil; i = t.next(i) {
			if t.slots[i].hash == hash && !yield(t.slots[i].state) {
				return
			}
		}
	}
}

// All yields the states in no order. The loop must not insert or remove.
func (t *Table[State]) All() iter.Seq[*State] {
	return func(yield func(*State) bool) {
		for _, s := range t.slots {
			if s.state != nil && !yield(s.state) {
				return
			}
		}
	}
}

// IsFull reports that the next Insert will grow the table.
func (t *Table[State]) IsFull() bool { return (t.count+1)*4 > len(t.slots)*3 }

// IsSparse reports that a burst of keys has passed, and left memory that Fit would give back.
func (t *Table[State]) IsSparse() bool { return len(t.slots) > 1<<15 && t.count < len(t.slots)/16 }

// Insert takes a state whose key is not there.
func (t *Table[State]) Insert(hash uint64, state *State) {
	if t.IsFull() {
		t.Fit(nil)
	}
	t.count++
	t.place(slot[State]{hash, state})
}

func (t *Table[State]) place(s slot[State]) {
	i := t.home(s.hash)
	for t.slots[i].state != nil {
		i = t.next(i)
	}
	t.slots[i] = s
}

// Fit leaves room for about as many keys again. Unless drops is nil, it first removes the states for which that is true.
func (t *Table[State]) Fit(drops func(*State) bool) {
	old, size := t.slots, 4
	for i := 0; drops != nil && i < len(old); i++ {
		if old[i].state != nil && drops(old[i].state) {
			old[i].state = nil
			t.count--
		}
	}
	for size*2 < t.count*5 {
		size *= 2
	}
	t.slots = make([]slot[State], size)
	for _, s := range old {
		if s.state != nil {
			t.place(s)
		}
	}
}

// Remove takes a state that is there, and moves back those that had to pass it.
func (t *Table[State]) Remove(hash uint64, state *State) {
	hole := t.home(hash)
	for t.slots[hole].state != state {
		hole = t.next(hole)
	}
	mask := len(t.slots) - 1
	for i := t.next(hole); t.slots[i].state != nil; i = t.next(i) {
		if (i-t.home(t.slots[i].hash))&mask >= (i-hole)&mask {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	t.slots[hole] = slot[State]{}
	t.count--
}
