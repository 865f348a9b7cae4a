package kafka

import (
	"hash/crc32"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/testkit/kafkatest"
)

// When compaction removes a log's last records, the broker keeps their batch's header.
func TestEmptiedBatchAtTheEndIsNoBacklog(t *testing.T) {
	cluster, fake := kafkatest.Fake(t)
	s, l := newSite(cluster), &listener{}
	s.CreateTopic(t, s.topic, 1, nil)
	s.put(t, 0, "a", "b", "c")

	const lengthStart, checkedStart = 12, 21
	emptied := kmsg.RecordBatch{Magic: 2, LastOffsetDelta: 2, ProducerID: -1}
	raw := emptied.AppendTo(nil)
	emptied.Length = int32(len(raw) - lengthStart)
	emptied.CRC = int32(crc32.Checksum(raw[checkedStart:], crc32.MakeTable(crc32.Castagnoli)))
	fake.ControlKey(kmsg.Fetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		req := r.(*kmsg.FetchRequest)
		if len(req.Topics) == 0 || req.Topics[0].Partitions[0].FetchOffset > 0 {
			return nil, nil, false
		}
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.HighWatermark, partition.LastStableOffset, partition.RecordBatches = 3, 3, emptied.AppendTo(nil)
		resp := req.ResponseKind().(*kmsg.FetchResponse)
		resp.Topics = []kmsg.FetchResponseTopic{{
			Topic: s.topic, TopicID: req.Topics[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition},
		}}
		return resp, nil, true
	})

	r := startReader(t, s.grouped(), l.subscriber())
	awaitStatus(t, l.holds(t, 1)[0], partitions.AtEnd)
	r.requireNothing(t)
	s.awaitCommitted(t, map[int32]int64{0: 3})
}
