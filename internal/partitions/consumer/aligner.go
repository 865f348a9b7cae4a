package consumer

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/watermark"
)

const (
	// maxLead is how many messages a partition may be read past the slowest. A
	// count bounds state as a span of event time would not, and keeps several
	// batches in flight however small the windows are.
	maxLead = 4096
	// alignEvery spares a stream of small batches a look at every partition.
	alignEvery = 256
	// caughtUpFor is how long a partition seen at its end is not waited for. One
	// that keeps up with a live stream has a backlog of one batch again and again.
	caughtUpFor = time.Second
)

// watermarkAligner pauses the partitions that are ahead in event time of one that is
// catching up. That one is never paused, so there is always progress.
type watermarkAligner struct {
	listener  partitions.Listener
	maxCells  int
	unaligned atomic.Int64
	// mu guards each partition's lead.
	mu sync.Mutex
}

// lead is how far a partition has been read past the slowest.
type lead struct {
	// unmarked counts the messages since the last mark.
	unmarked atomic.Int64

	marks    []mark
	messages int64
	reached  int64
	atEndAt  time.Time
}

// mark is a number of messages, and the partition's own watermark before them.
// Those that straddle the slowest do not count, or large batches would go one at a time.
type mark struct{ messages, watermark int64 }

// isDue takes note of a batch.
func (a *watermarkAligner) isDue(p *partition, messages int) bool {
	p.lead.unmarked.Add(int64(messages))
	return a.unaligned.Add(int64(messages)) >= alignEvery
}

func (a *watermarkAligner) align(e engine.View, held []*partition) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unaligned.Store(0)
	watermarks := make(map[string]int64, len(held))
	for source := range e.Sources() {
		watermarks[source.Name] = source.Watermark
	}
	slowest, now := int64(math.MaxInt64), time.Now()
	for _, p := range held {
		own, known := watermarks[string(p.source)]
		if !known {
			own = watermark.None
		}
		p.lead.mark(own)
		if p.Status() == partitions.AtEnd {
			p.lead.atEndAt = now
		}
		// Two windows that tell time differently could each wait for a partition that the other has paused.
		if now.Sub(p.lead.atEndAt) >= caughtUpFor && !p.PausedByOther(a.listener) {
			slowest = min(slowest, own)
		}
	}
	allowed := int64(maxLead)
	if a.maxCells != 0 && len(held) > 0 {
		allowed = min(allowed, int64(max(a.maxCells/len(held)/2, 1)))
	}
	for _, p := range held {
		p.SetPaused(a.listener, p.lead.past(slowest) >= allowed)
	}
}

func (l *lead) mark(watermark int64) {
	if messages := l.unmarked.Swap(0); messages > 0 {
		l.marks, l.messages = append(l.marks, mark{messages, l.reached}), l.messages+messages
		l.reached = watermark
	}
}

// past forgets the marks that a watermark has reached, and counts the messages of the rest.
func (l *lead) past(watermark int64) int64 {
	for len(l.marks) > 0 && l.marks[0].watermark <= watermark {
		l.messages, l.marks = l.messages-l.marks[0].messages, l.marks[1:]
	}
	return l.messages
}
