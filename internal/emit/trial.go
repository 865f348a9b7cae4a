package emit

import (
	"context"
	"math/rand/v2"
	"time"

	"example.com/tidemark/internal/emit/permanent"
)

const (
	// plainRefusals come before any probe, so that a passing fault changes no order.
	plainRefusals = 3
	// A message is undeliverable once it has been refused this many times, each just after another was taken.
	// An output that fails at random needs more, or it would now and then convict a good one.
	proofs, proofsIfFlaky = 5, 20
	// repeatAfter keeps a short outage from causing repeats.
	repeatAfter = time.Second
	// largeMessage is the size from which a few refused messages would fill the queue,
	// and so shut out the others that could prove their output alive.
	largeMessage = 1 << 20
)

// trial tells an outage from a message that the output will never take. Between two
// tries of that message it writes a probe, which is another message, alone.
//
// A pause is always followed by the message itself. So when an outage ends, the
// message nearly always goes first, and nothing has overtaken it.
type trial struct {
	*outputWriter
	began            time.Time
	refusals, proofs int
	probeFailed      bool
}

// holdTrial deals with the front of the queue, which was refused alone. In an outage it lasts as long as that does.
func (w *outputWriter) holdTrial(ctx context.Context, refusal error) {
	t := trial{outputWriter: w, began: time.Now(), refusals: 1}
	t.noteRefused(0)
	for !permanent.Is(refusal) && !t.isProven() {
		isAlive := t.refusals >= plainRefusals && t.probe(ctx)
		if !isAlive {
			w.pause(ctx)
		}
		refusal = w.write(ctx, w.queue[:1])
		if refusal == nil {
			w.isFlaky = w.isFlaky || t.refusals < plainRefusals || t.proofs > 0
			w.confirm(0, 1)
			return
		}
		if ctx.Err() != nil {
			return
		}
		t.refusals++
		if isAlive {
			t.proofs++
		}
	}
	w.backOff.Reset()
	if w.queue[0].Count > 1 {
		w.splitArchive()
		return
	}
	w.giveUpFront(ctx, refusal)
}

func (t *trial) isProven() bool {
	switch {
	case t.queue[0].Count > 1: // An archive is only split, which harms nothing.
		return t.proofs > 0
	case t.isFlaky:
		return t.proofs >= proofsIfFlaky
	}
	return t.proofs >= proofs
}

// probe reports whether the output has taken some other message.
func (t *trial) probe(ctx context.Context) bool {
	if front := t.queue[0]; front.Count > 1 {
		// The archive stays whole, so the line that is taken will come again with it.
		lines := linesOf(front)
		if t.repeat(ctx, lines[t.choose(append(overtakers(lines), 0))]) {
			return true
		}
	} else if t.overtake(ctx) {
		return true
	}
	// Delivery is at least once, and what was taken last is the latest of its key, so it is safe to repeat.
	if t.lastTaken.Payload == nil || time.Since(t.began) < repeatAfter {
		return false
	}
	if t.lastTaken.Count > 1 {
		lines := linesOf(t.lastTaken)
		t.lastTaken = lines[len(lines)-1]
	}
	return t.repeat(ctx, t.lastTaken)
}

// overtake delivers a later message of the queue, if one may go first.
func (t *trial) overtake(ctx context.Context) bool {
	candidates := overtakers(t.queue)
	if len(candidates) == 0 {
		return false
	}
	i := t.choose(candidates)
	if t.write(ctx, t.queue[i:i+1]) != nil {
		t.probeFailed = true
		t.noteRefused(i)
		return false
	}
	t.confirm(i, i+1)
	return true
}

// choose takes the first candidate until a probe fails, and then any, since the first may be undeliverable too.
func (t *trial) choose(candidates []int) int {
	if t.probeFailed {
		return candidates[rand.IntN(len(candidates))]
	}
	return candidates[0]
}

func (t *trial) repeat(ctx context.Context, message Message) bool {
	message.Count = 0 // Nothing is lost if it stays in flight.
	// It is not among the undelivered, which it may be overtaking, so it states no bound.
	message.Payload, message.bound = message.Payload.Copy(), bound{}
	message.Payload.MetaDelete(metaCompleteUntil)
	if t.write(ctx, []Message{message}) != nil {
		t.probeFailed = true
		return false
	}
	return true
}

func (t *trial) noteRefused(i int) {
	if t.queue[i].Size >= largeMessage {
		t.outbox.countAsAside(&t.queue[i], true)
	}
}

// overtakers lists the messages after the first that have no result of their key before them.
func overtakers(messages []Message) (indexes []int) {
	keys, behindArchive := map[string]bool{}, false
	for i := range messages[:min(len(messages), maxQueued.messages)] {
		message := &messages[i]
		isFree := message.Kind != Result || len(keys) == 0 || !keys[message.Key] && !behindArchive && !message.mayBeArchive()
		if i > 0 && isFree {
			indexes = append(indexes, i)
		}
		if message.Kind == Result {
			keys[message.Key] = true
			behindArchive = behindArchive || message.mayBeArchive()
		}
	}
	return indexes
}
