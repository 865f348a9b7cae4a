// Package lineage tells a Kafka record from an earlier one at the same offset.
// An offset is used again when a topic is made anew, which changes the topic's
// id, and when an unclean election cuts a log back, which raises the leader epoch.
package lineage

import "example.com/tidemark/internal/store/wire"

// NoEpoch is the epoch where the broker gives none.
const NoEpoch int32 = -1

// Log is the log that a record was read from. The zero value is an unknown one.
type Log struct {
	Topic     string
	Partition int32
	// TopicID is zero where the broker gives none.
	TopicID [16]byte
	// Epoch is that of the leader that wrote the record.
	Epoch int32
}

// Known is false for state that has not recorded its log.
func (l Log) Known() bool { return l.Topic != "" }

// IsRecreationOf reports that l is in another topic of the same name.
func (l Log) IsRecreationOf(earlier Log) bool {
	var none [16]byte
	return l.TopicID != earlier.TopicID && l.TopicID != none && earlier.TopicID != none
}

// HasNewerLeaderThan reports that l's record was written after all of the
// earlier leader's. Unless its offset is past theirs, they were cut from the log.
func (l Log) HasNewerLeaderThan(earlier Log) bool {
	return earlier.Known() && earlier.Epoch != NoEpoch && l.Epoch > earlier.Epoch
}

// Append adds nothing for an unknown log, so it comes last in a stored value.
func (l Log) Append(out []byte) []byte {
	if !l.Known() {
		return out
	}
	out = wire.AppendBytes(wire.AppendBytes(out, l.Topic), l.TopicID[:])
	return wire.AppendInts(out, int64(l.Partition), int64(l.Epoch))
}

// Decode takes what Append added.
func Decode(value []byte) (Log, error) {
	if len(value) == 0 {
		return Log{}, nil
	}
	in := wire.NewReader(value)
	topic, id := in.Bytes(), in.Bytes()
	l := Log{Topic: string(topic), Partition: int32(in.Int()), Epoch: int32(in.Int())}
	if len(id) != len(l.TopicID) || !l.Known() {
		in.Fail()
	}
	copy(l.TopicID[:], id)
	return l, in.Finish()
}
