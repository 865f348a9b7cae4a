package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions/lineage"
)

func TestOffsetsCountWithinTheirLog(t *testing.T) {
	log := func(topic string, id byte, epoch int32) *lineage.Log {
		return &lineage.Log{Topic: topic, TopicID: [16]byte{id}, Epoch: epoch}
	}
	r := newRig(t, configOf(tumbling(time.Hour), "count"))
	for _, step := range []struct {
		why          string
		log          *lineage.Log
		from, to     int64
		counted      int
		warningWords string
	}{
		{"state that names no log", nil, 0, 10, 10, ""},
		{"it adopts today's", log("a", 1, 0), 0, 5, 0, ""},
		{"whatever leaders wrote it", log("a", 1, 1), 5, 12, 2, ""},
		{"a new leader goes on", log("a", 1, 2), 12, 14, 2, ""},
		{"an unclean election", log("a", 1, 3), 8, 11, 3, "offsets 8 to 13 now hold other records"},
		{"what lies before the cut", log("a", 1, 1), 5, 8, 0, ""},
		{"what lies after it", log("a", 1, 3), 8, 12, 1, ""},
		{"another topic under the same partition name", log("b", 2, 0), 0, 3, 3, ""},
		{"that topic again", log("b", 2, 0), 0, 3, 0, ""},
		{"a topic made anew", log("a", 3, 0), 0, 4, 4, "a/0 was made anew"},
		{"the new topic again", log("a", 3, 0), 0, 4, 0, ""},
	} {
		counted := 0
		for offset := step.from; offset < step.to; offset++ {
			event := eventOf(&r.config, `"k"`, 0, "1")
			event.Partition, event.Offset, event.HasOffset, event.Log = []byte("0"), offset, true, step.log
			if r.Apply(event).Outcome == engine.Counted {
				counted++
			}
		}
		warning := r.TakeOffsetWarning()
		assert.Equal(t, step.counted, counted, step.why)
		assert.Contains(t, warning, step.warningWords, step.why)
		assert.Equal(t, step.warningWords == "", warning == "", step.why)
		r.restart()
	}
}
