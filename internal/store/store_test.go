package store_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/tidemark/internal/store"
)

type change struct{ key, value []byte }

func changesOf(batch *store.Batch) []change {
	var changes []change
	for key, value := range batch.All() {
		changes = append(changes, change{key, value})
	}
	return changes
}

func TestBatchKeepsOrderAndTellsEmptyFromDeleted(t *testing.T) {
	want := []change{
		{[]byte("b"), []byte("1")},
		{[]byte("a"), []byte{}},
		{[]byte("b"), nil},
		{[]byte{}, []byte("no key")},
	}
	var batch store.Batch
	assert.Empty(t, changesOf(&batch))
	for _, c := range want {
		batch.Put(c.key, c.value)
	}
	assert.Equal(t, want, changesOf(&batch))
	assert.Equal(t, len(want), batch.Len())
}

func TestBatchOwnsItsBytes(t *testing.T) {
	key, value := []byte("a"), []byte("1")
	var batch store.Batch
	batch.Put(key, value)
	key[0], value[0] = 'b', '2'
	batch.Put(key, value)
	for key, value := range batch.All() {
		_, _ = append(key, '!'), append(value, '!')
	}
	assert.Equal(t, []change{{[]byte("a"), []byte("1")}, {[]byte("b"), []byte("2")}}, changesOf(&batch))
}

func TestBatchIterationStopsEarly(t *testing.T) {
	var batch store.Batch
	batch.Put([]byte("a"), nil)
	batch.Put([]byte("b"), nil)
	visits := 0
	batch.All()(func(_, _ []byte) bool { visits++; return false })
	assert.Equal(t, 1, visits)
}

func TestBatchResetEmptiesAndKeepsMemory(t *testing.T) {
	key, value := []byte("key"), make([]byte, 1000)
	var batch store.Batch
	batch.Put([]byte("old"), value)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		batch.Reset()
		batch.Put(key, value)
	}))
	assert.Equal(t, []change{{key, value}}, changesOf(&batch))
}
