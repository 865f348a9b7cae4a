//go:build integration

package kafka

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/store"
	"example.com/tidemark/internal/testkit/kafkatest"
)

func BenchmarkOnBroker(b *testing.B) {
	const records, entries = 300_000, 100_000
	s := newSite(kafkatest.Start(b).Cluster)
	s.CreateTopic(b, s.topic, 1, nil)
	value := strings.Repeat("x", 64)
	s.put(b, 0, slices.Repeat([]string{value}, records)...)
	batchOf := func(n int) *store.Batch {
		batch := &store.Batch{}
		for i := range n {
			batch.Put(fmt.Append(nil, "window", i), []byte(value))
		}
		return batch
	}
	config := s.changelogConfig(b)
	require.NoError(b, openStore(b, config).Commit(b.Context(), batchOf(entries)))

	b.Run("read 300000 records", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			r := startReader(b, s.alone(s.topic))
			r.take(b, records)
			require.NoError(b, r.Close(b.Context()))
		}
	})
	b.Run("fence and load 100000 entries", func(b *testing.B) {
		for b.Loop() {
			require.Equal(b, entries, len(contents(b, claimStore(b, config)))/2)
		}
	})
	b.Run("commit 100 entries", func(b *testing.B) {
		log, batch := openStore(b, config), batchOf(100)
		require.NoError(b, log.Commit(b.Context(), batch))
		for b.Loop() {
			require.NoError(b, log.Commit(b.Context(), batch))
		}
	})
}
