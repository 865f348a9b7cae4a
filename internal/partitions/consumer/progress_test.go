package consumer_test

import (
	"errors"
	"math/rand/v2"
	"testing"
	"testing/synctest"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
)

func (r *rig) counted() int { return int(r.Report().Ledger.Events[engine.Counted]) }

// reassign loses a partition and is given it again.
func (r *rig) reassign(l *assignment) *assignment {
	r.revoke(partitions.Lost, l)
	return r.assign(l.log)[0]
}

func TestWithoutStateABatchThatComesAgainCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "", "")
		l := r.assign(nil)[0]
		r.apply(l.batch(1, 2)...)
		l.next = 0
		assert.True(t, r.apply(l.batch(1, 2)...).Load())
		assert.Equal(t, 2, r.counted(), "after a refusal")

		l = r.reassign(l)
		r.apply(l.batch(1)...)
		r.apply(l.batch(2, 3, 11)...)
		assert.Equal(t, []string{"00=3 on_time"}, r.take())
	})
}

func TestWhatIsBeforeTheGroupsOffsetIsSkipped(t *testing.T) {
	for _, state := range []string{"", followingState} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, "scope: source", state)
			l := r.assign(newChangelog())[0]
			l.group = 2
			r.apply(l.batch(1, 2, 3)...)
			assert.Equal(t, 1, r.counted())
		})
	}
}

func TestATopicMadeAnewIsNotSkipped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "", "")
		l := r.assign(nil)[0]
		l.group, l.next = 2, 2
		r.apply(l.batch(1, 1)...)
		l = r.reassign(l)
		r.apply(l.batch(1, 1, 1, 1)...)
		assert.Equal(t, 6, r.counted(), "the group starts anew")

		l = r.reassign(l)
		l.group, l.rewinds = 4, 1
		r.apply(l.batch(1, 1, 1)...)
		assert.Equal(t, 9, r.counted(), "the log went back")
	})
}

func TestBatchesThatOvertakeBehindABufferAllCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "", "")
		l := r.assign(nil)[0]
		first, second := l.batch(1, 2), l.batch(3)
		r.apply(second...)
		r.apply(first...)
		assert.Equal(t, 3, r.counted())
	})
}

func TestWhatAProcessorReturnedGoesAgainUntilItIsAcknowledged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRouted(t, "", "", func(*emit.Output) emit.Routes { return emit.Routes{} })
		kinds := func(batch service.MessageBatch) (kinds []string) {
			returned, err := r.Apply(t.Context(), batch, func() {})
			require.NoError(t, err)
			for _, message := range returned {
				kind, _ := message.MetaGet("event_window_kind")
				kinds = append(kinds, kind)
				message.MetaDelete("event_window_kind") // As a later processor may.
			}
			return kinds
		}
		want := []string{"result", "late"}
		l := r.assign(nil)[0]
		assert.Equal(t, want, kinds(l.batch(1, 11, 2)))
		l.next = 0
		assert.Equal(t, want, kinds(l.batch(1, 11, 2)))
		l = r.reassign(l)
		assert.Equal(t, want, kinds(l.batch(1, 11, 2)))
		l.acknowledged.Store(3)
		assert.Empty(t, kinds(l.batch(12)))
		assert.Equal(t, 3, r.counted())
	})
}

func TestAMessageThatFailedUpstreamGetsAnotherTry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startRouted(t, "", "", func(*emit.Output) emit.Routes { return emit.Routes{} })
		l := r.assign(nil)[0]
		for _, failures := range []int{1, 1, 0, 0} {
			l.next = 0
			batch := l.batch(1, 2, 3)
			batch[0].SetError(errors.New("processor stopped")) // This one is sound.
			if failures > 0 {
				batch[1].SetError(errors.New("lookup timed out"))
			}
			returned, err := r.Apply(t.Context(), batch, func() {})
			require.NoError(t, err)
			assert.Len(t, returned, failures)
			assert.Equal(t, 3-failures, r.counted())
		}
	})
}

func TestRegroupedRecordsCountOnceWhereverTheyAreCut(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 60 {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, "scope: source", []string{"", followingState}[round%2])
			offsets := make([]int64, 24)
			for i := range offsets {
				offsets[i] = random.Int64N(12)
			}
			l := r.assign(newChangelog())[0]
			for _, cut := range []int{random.IntN(len(offsets)), random.IntN(len(offsets)), len(offsets), len(offsets)} {
				l.delivery++
				for _, offset := range offsets[:cut] {
					if offset >= l.from {
						r.apply(l.message(offset, 1))
					}
				}
				l = r.reassign(l)
				random.Shuffle(len(offsets), func(i, j int) { offsets[i], offsets[j] = offsets[j], offsets[i] })
			}
			l.next = 12
			r.apply(l.batch(10)...)
			assert.Equal(t, []string{"orders/0 00=24 on_time"}, r.take())
		})
	}
}

func TestAnArchiveIsNeverSkippedAndStateKafkaRejectsIt(t *testing.T) {
	parsed, err := service.NewConfigSpec().Field(service.NewProcessorField("merge")).ParseYAML("merge: { archive: { format: lines } }", nil)
	require.NoError(t, err)
	archiver, err := parsed.FieldProcessor("merge")
	require.NoError(t, err)
	for _, state := range []string{"", followingState} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, "scope: source", "unarchive: lines\n"+state)
			l := r.assign(newChangelog())[0]
			for _, seconds := range [][]int{{1, 2}, {1, 2, 3}} {
				archived, err := archiver.ProcessBatch(t.Context(), l.batch(seconds...))
				require.NoError(t, err)
				r.apply(archived[0]...)
				l = r.reassign(l)
			}
			if state == "" {
				assert.Equal(t, 5, r.counted())
				return
			}
			sent := r.take()
			assert.Len(t, sent, 5)
			for _, cause := range sent {
				assert.Contains(t, cause, "an archive processor has merged records")
			}
		})
	}
}

func TestLosingEveryPartitionForGoodFlushes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "scope: source", "")
		l := r.assign(nil)[0]
		r.apply(l.batch(1)...)
		r.revoke(partitions.Lost, l)
		r.assign()
		assert.Equal(t, []string{"orders/0 00=1 flush"}, r.take())
	})
}
