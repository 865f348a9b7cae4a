package windowing

import (
	"hash/maphash"
	"iter"
)

// keys finds a key's group. It is an open-addressed table and not a map, so that
// prefetch.go can start a lookup without waiting for it.
//
// A key whose windows have closed is likely to come back. So its empty group
// may rest in the table until the room is needed.
type keys struct {
	// slots has a length that is a power of two, and at least one that is empty.
	slots []slot
	count int
	// resting counts the empty groups in all the tables of a plan.
	resting *int
}

type slot struct {
	hash  uint64
	group *group
}

// These hold the resting groups of a plan to about 6 MB.
const (
	mostResting       = 1 << 15
	longestRestingKey = 64
)

var keySeed = maphash.MakeSeed()

func newKeys(resting *int) keys { return keys{slots: make([]slot, 2), resting: resting} }

func (k *keys) home(hash uint64) int { return int(hash & uint64(len(k.slots)-1)) }
func (k *keys) next(i int) int       { return (i + 1) & (len(k.slots) - 1) }

func (k *keys) find(key []byte) *group {
	hash := maphash.Bytes(keySeed, key)
	for i := k.home(hash); k.slots[i].group != nil; i = k.next(i) {
		if s := k.slots[i]; s.hash == hash && s.group.key == string(key) {
			return s.group
		}
	}
	return nil
}

// guess is find without a look at the key itself.
func (k *keys) guess(hash uint64) *group {
	i := k.home(hash)
	for k.slots[i].group != nil && k.slots[i].hash != hash {
		i = k.next(i)
	}
	return k.slots[i].group
}

// insert takes a group whose key is not there.
func (k *keys) insert(g *group) {
	if (k.count+1)*4 > len(k.slots)*3 {
		k.fit()
	}
	k.count++
	k.place(slot{maphash.String(keySeed, g.key), g})
}

func (k *keys) place(s slot) {
	i := k.home(s.hash)
	for k.slots[i].group != nil {
		i = k.next(i)
	}
	k.slots[i] = s
}

// fit drops the resting groups, and leaves room for about as many keys again.
func (k *keys) fit() {
	k.dropResting()
	old, size := k.slots, 4
	for size*2 < k.count*5 {
		size *= 2
	}
	k.slots = make([]slot, size)
	for _, s := range old {
		if s.group != nil {
			k.place(s)
		}
	}
}

// dropResting leaves holes, so the table cannot be searched until it is built again.
func (k *keys) dropResting() {
	for i := 0; *k.resting > 0 && i < len(k.slots); i++ {
		if g := k.slots[i].group; g != nil && g.isEmpty() {
			g.fireAt, k.slots[i] = gone, slot{}
			k.count--
			*k.resting--
		}
	}
}

// retire takes a group that has become empty.
func (k *keys) retire(g *group) {
	if *k.resting >= mostResting || len(g.key) > longestRestingKey {
		k.remove(g)
		return
	}
	g.cells, g.past, g.fireAt = g.firstCell[:0], nil, never
	*k.resting++
}

// remove takes a group that is there, and moves back those that had to pass it.
func (k *keys) remove(g *group) {
	hole := k.home(maphash.String(keySeed, g.key))
	for k.slots[hole].group != g {
		hole = k.next(hole)
	}
	mask := len(k.slots) - 1
	for i := k.next(hole); k.slots[i].group != nil; i = k.next(i) {
		if (i-k.home(k.slots[i].hash))&mask >= (i-hole)&mask {
			k.slots[hole], hole = k.slots[i], i
		}
	}
	k.slots[hole], g.fireAt = slot{}, gone
	k.count--
}

func (k *keys) all() iter.Seq[*group] {
	return func(yield func(*group) bool) {
		for _, s := range k.slots {
			if s.group != nil && !yield(s.group) {
				return
			}
		}
	}
}
