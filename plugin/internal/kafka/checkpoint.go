package kafka

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/lineage"
)

// position is a place in a partition, with enough to notice that its log has been replaced.
type position struct {
	offset int64
	// epoch is that of the record just before the offset, or lineage.NoEpoch.
	epoch int32
	// topicID is zero if it is not known.
	topicID [16]byte
}

var noPosition = position{offset: partitions.NoOffset, epoch: lineage.NoEpoch}

// at is another place in the same topic.
func (p position) at(offset int64) position {
	if offset == p.offset {
		return p
	}
	return position{offset, lineage.NoEpoch, p.topicID}
}

func (p position) isInOtherTopicThan(topicID [16]byte) bool {
	return lineage.Log{TopicID: topicID}.IsRecreationOf(lineage.Log{TopicID: p.topicID})
}

// checkpoint is what a consumer group keeps for a partition.
type checkpoint struct {
	position
	// changelogs names the topics that hold the state of what was read, with commas between.
	changelogs string
	// progress is offsetMetadata.Progress as JSON, or empty.
	progress string
}

var noCheckpoint = checkpoint{position: noPosition}

// offsetMetadata is committed with an offset, as JSON.
type offsetMetadata struct {
	TopicID    string   `json:"topic_id,omitempty"`
	Changelogs []string `json:"changelogs,omitempty"`
	// Progress is the event time that the partition has reached, for each repartition topic that it feeds.
	Progress map[string]int64 `json:"progress,omitempty"`
}

func (c checkpoint) changelogList() []string {
	return strings.FieldsFunc(c.changelogs, func(r rune) bool { return r == ',' })
}

func (c checkpoint) metadata() string {
	// A topic's id is spelled as Kafka's own tools spell it.
	metadata := offsetMetadata{TopicID: base64.RawURLEncoding.EncodeToString(c.topicID[:]), Changelogs: c.changelogList()}
	_ = json.Unmarshal([]byte(c.progress), &metadata.Progress) // It stays nil if there is none.
	text, _ := json.Marshal(metadata)                          // Strings and numbers cannot fail.
	return string(text)
}

// readMetadata ignores what another client wrote.
func readMetadata(text *string) (read offsetMetadata) {
	if text == nil || json.Unmarshal([]byte(*text), &read) != nil {
		return offsetMetadata{}
	}
	return read
}

func readCheckpoint(offset int64, epoch int32, metadata *string) checkpoint {
	c, read := checkpoint{position: position{offset: offset, epoch: epoch}}, readMetadata(metadata)
	if id, err := base64.RawURLEncoding.DecodeString(read.TopicID); err == nil {
		copy(c.topicID[:], id)
	}
	c.changelogs = strings.Join(read.Changelogs, ",")
	return c
}
