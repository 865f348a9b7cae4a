package windowing

import "example.com/tidemark/internal/keytable"

// keyTable finds a key's state. A key whose windows have closed is likely to
// come back, so its empty state may stay cached until the room is needed.
type keyTable struct {
	keytable.Table[keyState]
	// cachedEmpty counts the empty states in all the tables of a plan.
	cachedEmpty *int
}

// These hold the cached empty states of a plan to about 6 MB.
const (
	maxCachedEmpty    = 1 << 15
	maxCachedKeyBytes = 64
)

func newKeyTable(cachedEmpty *int) keyTable {
	return keyTable{keytable.New[keyState](), cachedEmpty}
}

func (t *keyTable) find(key []byte) *keyState {
	for k := range t.WithHash(keytable.Hash(key)) {
		if k.key == string(key) {
			return k
		}
	}
	return nil
}

// insert takes a key state whose key is not there.
func (t *keyTable) insert(k *keyState) {
	if t.IsFull() {
		t.dropCachedEmpty()
	}
	t.Insert(k.hash, k)
}

// dropCachedEmpty also fits the table to the keys that are left.
func (t *keyTable) dropCachedEmpty() {
	t.Fit(func(k *keyState) bool {
		if *t.cachedEmpty == 0 || !k.isEmpty() {
			return false
		}
		k.fireAt = notInTable
		*t.cachedEmpty--
		return true
	})
}

func (t *keyTable) removesEmpty() bool { return *t.cachedEmpty >= maxCachedEmpty }

// retire takes a key state that has become empty.
func (t *keyTable) retire(k *keyState) {
	if t.removesEmpty() || len(k.key) > maxCachedKeyBytes {
		t.Remove(k.hash, k)
		k.fireAt = notInTable
		return
	}
	k.cells.last, k.emitted, k.fireAt = k.firstCell[:0], nil, never
	*t.cachedEmpty++
}
