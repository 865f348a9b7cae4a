package kafka

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/store"
)

// A changelog has these records. An entry's payload is cut into parts that fit
// the broker's limit, and nearly always has one.
//
//	record key             value
//	'k' key                uvarint(parts), first part of: value
//	'h' sha256(long key)   uvarint(parts), first part of: uvarint(len(key)), key, value
//	'p' uint32(i) head     part i of the entry whose record key is head
//	"stamp"                the header, as JSON: the format, and whose state this is
//
// A sender's records are the same, with 'i', its input partition and a zero byte before each key.
const (
	formatVersion = 1

	kindPlain  = 'k'
	kindHashed = 'h'
	kindPart   = 'p'
	kindSender = 'i'
	headerKey  = "stamp"

	maxPlainKey = 512
)

type changelogHeader struct {
	Format int    `json:"format"`
	Group  string `json:"consumer_group"`
	Topic  string `json:"topic"`
	// KeyPartitions is the repartition topic's count, which decides where each key's state is.
	KeyPartitions int `json:"key_partitions,omitempty"`
}

type recordFormat struct {
	partition int32
	partSize  int
	// prefix is empty but for a sender.
	prefix string
}

func senderPrefix(input partitions.ID) string { return string(kindSender) + input.String() + "\x00" }

// ownKey takes the prefix off a record's key, unless the record is another owner's.
func (f recordFormat) ownKey(recordKey []byte) (key string, isOurs bool) {
	if f.prefix == "" {
		return string(recordKey), len(recordKey) == 0 || recordKey[0] != kindSender
	}
	return strings.CutPrefix(string(recordKey), f.prefix)
}

func (f recordFormat) record(key, value []byte) *kgo.Record {
	if f.prefix != "" {
		key = append([]byte(f.prefix), key...)
	}
	return &kgo.Record{Partition: f.partition, Key: key, Value: value}
}

func (f recordFormat) headerRecord(s changelogHeader) *kgo.Record {
	value, _ := json.Marshal(s) // Strings and a number cannot fail.
	return f.record([]byte(headerKey), value)
}

// encode copies a batch into records. It takes the part counts of the entries
// that are split, so as to delete parts left over, and returns those it changes.
func (f recordFormat) encode(batch *store.Batch, split map[string]int) (records []*kgo.Record, changed map[string]int) {
	records = make([]*kgo.Record, 0, batch.Len()+1)
	changed = map[string]int{}
	for key, value := range batch.All() {
		head, payload := headAndPayload(key, value)
		parts := 1
		if value == nil {
			records = append(records, f.record(head, nil))
		} else {
			parts = max(1, (len(payload)+f.partSize-1)/f.partSize)
			first := payload[:min(len(payload), f.partSize)]
			counted := binary.AppendUvarint(make([]byte, 0, 1+len(first)), uint64(parts))
			records = append(records, f.record(head, append(counted, first...)))
			for i := 1; i < parts; i++ {
				part := payload[i*f.partSize : min(len(payload), (i+1)*f.partSize)]
				records = append(records, f.record(partKey(head, i), bytes.Clone(part)))
			}
		}
		before, again := changed[string(head)]
		if !again {
			before = split[string(head)]
		}
		for i := parts; i < before; i++ {
			records = append(records, f.record(partKey(head, i), nil))
		}
		if parts > 1 || before > 1 {
			changed[string(head)] = parts
		}
	}
	return records, changed
}

func headAndPayload(key, value []byte) (head, payload []byte) {
	if len(key) <= maxPlainKey {
		return slices.Concat([]byte{kindPlain}, key), value
	}
	sum := sha256.Sum256(key)
	return slices.Concat([]byte{kindHashed}, sum[:]), slices.Concat(binary.AppendUvarint(nil, uint64(len(key))), key, value)
}

func partKey(head []byte, i int) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{kindPart}, uint32(i)), head...)
}

// checkHeader refuses records that are not ours to read, and reports whether there are any.
func checkHeader(records map[string][]byte, want changelogHeader) (hasHeader bool, err error) {
	if len(records) == 0 {
		return false, nil
	}
	var found changelogHeader
	switch {
	case json.Unmarshal(records[headerKey], &found) != nil:
		return false, errors.New("it holds records that are not window state: give state a topic of its own")
	case found.Format != want.Format:
		return false, fmt.Errorf("it is in format %d, and this version reads format %d", found.Format, want.Format)
	case found.Group == want.Group && found.Topic == want.Topic && found.KeyPartitions != want.KeyPartitions:
		return false, fmt.Errorf("it was written with %d key partitions, and there are now %d, so keys would not find their state: "+
			"give the job a new state.kafka.topic and repartition_topic, and replay the input", found.KeyPartitions, want.KeyPartitions)
	case found != want:
		return false, fmt.Errorf("it holds the state of consumer group %q reading %q: give each group and input a topic of its own", found.Group, found.Topic)
	}
	return true, nil
}

type entry struct{ key, value []byte }

// decodeEntries returns the entries in key order, and the part counts of those that are split.
func decodeEntries(records map[string][]byte) (entries []entry, split map[string]int, err error) {
	entries = make([]entry, 0, len(records))
	split = map[string]int{}
	for name, value := range records {
		head := []byte(name)
		if name == headerKey || len(head) > 0 && head[0] == kindPart {
			continue
		}
		parts, n := binary.Uvarint(value)
		if len(head) == 0 || head[0] != kindPlain && head[0] != kindHashed || n <= 0 || parts == 0 || parts > uint64(len(records)) {
			return nil, nil, fmt.Errorf("record %.40q is not window state", name)
		}
		e := entry{key: head[1:], value: value[n:]}
		for i := 1; i < int(parts); i++ {
			part, ok := records[string(partKey(head, i))]
			if !ok {
				return nil, nil, fmt.Errorf("record %.40q lacks part %d of %d", name, i+1, parts)
			}
			e.value = append(e.value, part...)
			split[name] = int(parts)
		}
		if head[0] == kindHashed {
			length, n := binary.Uvarint(e.value)
			if n <= 0 || length > uint64(len(e.value)-n) {
				return nil, nil, fmt.Errorf("record %.40q is shorter than its key", name)
			}
			e.key, e.value = e.value[n:n+int(length)], e.value[n+int(length):]
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
	return entries, split, nil
}
