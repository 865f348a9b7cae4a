package extract

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/lineage"
)

// records gives messages of one shape, with a few of each sort that ends a packed run.
func records(random *rand.Rand) (batch service.MessageBatch) {
	log, partition := &lineage.Log{Topic: "t"}, 0
	for offset := range 40 {
		content := fmt.Sprintf(`{"ts":"2026-01-01T00:00:%02d.000Z","user":"u%d","amount":%d.5}`, offset, random.IntN(5), random.IntN(20))
		var position any = offset
		switch random.IntN(100) {
		case 0:
			content = []string{"", "\n", "{", content + "\n", content + "\n" + content, `{"ts":1,"user":7}`, byteOrderMark + content}[random.IntN(7)]
		case 1:
			position = []any{offset - 1, -1, "x", nil, 1.5, fmt.Sprint(offset)}[random.IntN(6)]
		case 2:
			partition++
		case 3:
			log = &lineage.Log{Topic: "t", Epoch: log.Epoch + 1}
		}
		message := text(content, "kafka_offset", position, "kafka_partition", partition)
		switch random.IntN(200) {
		case 0:
			message.SetError(errNoContent)
		case 1:
			message.MetaSetMut(MetaCutLine, 1000)
		}
		batch = append(batch, message.WithContext(&partitions.Carrier{Context: message.Context(), Origin: partitions.Origin{Log: log}}))
	}
	return batch
}

func TestPackedMessagesGiveTheEventsThatOthersDo(t *testing.T) {
	type origin struct {
		message *service.Message
		log     *lineage.Log
	}
	origins := func(x *Extractor, batch service.MessageBatch, fastPath FastPath) (all []origin) {
		x.EachUntaken(batch, fastPath, func(message *service.Message, events []engine.Event) {
			all = append(all, origin{message, events[0].Log})
		})
		return all
	}
	job, offered := purchases, 0
	job.lines, job.offset, job.partition = false, "root = @kafka_offset", "root = @kafka_partition"
	takeNone := func(packed *engine.Packed, from int) int {
		require.IsIncreasing(t, packed.Offsets)
		offered++
		return from
	}
	for seed := range uint64(200) {
		job.filter = []string{"", "this.amount > 3"}[seed%2]
		batch, cfg := records(rand.New(rand.NewPCG(seed, 2))), job.config(t)
		quick, general := New(cfg, nil), onlyBloblang(cfg)
		quick.warnings.unsurveyed.Store(0)
		require.Equal(t, collect(general, batch...), collect(quick, batch...), "seed %d", seed)
		require.True(t, slices.Equal(origins(general, batch, nil), origins(quick, batch, takeNone)), "seed %d", seed)
	}
	require.Greater(t, offered, 2000)
}
