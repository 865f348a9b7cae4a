package windowing

import (
	"hash/maphash"
	"iter"
)

// keyTable finds a key's state. It is an open-addressed table and not a map, so that
// fastpath_prefetch.go can start a lookup without waiting for it.
//
// A key whose windows have closed is likely to come back. So its empty state
// may stay cached in the table until the room is needed.
type keyTable struct {
	// slots has a length that is a power of two, and at least one that is empty.
	slots []slot
	count int
	// cachedEmpty counts the empty states in all the tables of a plan.
	cachedEmpty *int
}

type slot struct {
	hash  uint64
	state *keyState
}

// These hold the cached empty states of a plan to about 6 MB.
const (
	maxCachedEmpty    = 1 << 15
	maxCachedKeyBytes = 64
)

var keySeed = maphash.MakeSeed()

func newKeyTable(cachedEmpty *int) keyTable {
	return keyTable{slots: make([]slot, 2), cachedEmpty: cachedEmpty}
}

func (t *keyTable) home(hash uint64) int { return int(hash & uint64(len(t.slots)-1)) }
func (t *keyTable) next(i int) int       { return (i + 1) & (len(t.slots) - 1) }

func (t *keyTable) find(key []byte) *keyState {
	hash := maphash.Bytes(keySeed, key)
	for i := t.home(hash); t.slots[i].state != nil; i = t.next(i) {
		if s := t.slots[i]; s.hash == hash && s.state.key == string(key) {
			return s.state
		}
	}
	return nil
}

// guess is find without a look at the key itself.
func (t *keyTable) guess(hash uint64) *keyState {
	i := t.home(hash)
	for t.slots[i].state != nil && t.slots[i].hash != hash {
		i = t.next(i)
	}
	return t.slots[i].state
}

// insert takes a key state whose key is not there.
func (t *keyTable) insert(k *keyState) {
	if (t.count+1)*4 > len(t.slots)*3 {
		t.fit()
	}
	t.count++
	t.place(slot{maphash.String(keySeed, k.key), k})
}

func (t *keyTable) place(s slot) {
	i := t.home(s.hash)
	for t.slots[i].state != nil {
		i = t.next(i)
	}
	t.slots[i] = s
}

// fit drops the cached empty states, and leaves room for about as many keys again.
func (t *keyTable) fit() {
	t.dropCachedEmpty()
	old, size := t.slots, 4
	for size*2 < t.count*5 {
		size *= 2
	}
	t.slots = make([]slot, size)
	for _, s := range old {
		if s.state != nil {
			t.place(s)
		}
	}
}

// dropCachedEmpty leaves holes, so the table cannot be searched until it is built again.
func (t *keyTable) dropCachedEmpty() {
	for i := 0; *t.cachedEmpty > 0 && i < len(t.slots); i++ {
		if k := t.slots[i].state; k != nil && k.isEmpty() {
			k.fireAt, t.slots[i] = notInTable, slot{}
			t.count--
			*t.cachedEmpty--
		}
	}
}

// retire takes a key state that has become empty.
func (t *keyTable) retire(k *keyState) {
	if *t.cachedEmpty >= maxCachedEmpty || len(k.key) > maxCachedKeyBytes {
		t.remove(k)
		return
	}
	k.cells.last, k.emitted, k.fireAt = k.firstCell[:0], nil, never
	*t.cachedEmpty++
}

// remove takes a key state that is there, and moves back those that had to pass it.
func (t *keyTable) remove(k *keyState) {
	hole := t.home(maphash.String(keySeed, k.key))
	for t.slots[hole].state != k {
		hole = t.next(hole)
	}
	mask := len(t.slots) - 1
	for i := t.next(hole); t.slots[i].state != nil; i = t.next(i) {
		if (i-t.home(t.slots[i].hash))&mask >= (i-hole)&mask {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	t.slots[hole], k.fireAt = slot{}, notInTable
	t.count--
}

func (t *keyTable) all() iter.Seq[*keyState] {
	return func(yield func(*keyState) bool) {
		for _, s := range t.slots {
			if s.state != nil && !yield(s.state) {
				return
			}
		}
	}
}
