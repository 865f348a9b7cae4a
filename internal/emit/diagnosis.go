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
	// An output that fails at random needs more, or it would now and then give up on a good one.
	proofs, proofsIfFlaky = 5, 20
	// repeatAfter keeps a short outage from causing repeats.
	repeatAfter = time.Second
	// largeMessage is the size from which a few refused messages would fill the queue,
	// and so shut out the others that could prove their output alive.
	largeMessage = 1 << 20
)

// diagnosis tells an outage from a message that the output will never take. Between two
// tries of that message it writes a probe, which is another message, alone.
//
// A pause is always followed by the message itself. So when an outage ends, the
// message nearly always goes first, and nothing has overtaken it.
type diagnosis struct {
	*outputWriter
	began            time.Time
	refusals, proofs int
	probeFailed      bool
}

// diagnoseFront deals with the front of the queue, which was refused alone. In an outage it lasts as long as that does.
func (w *outputWriter) diagnoseFront(ctx context.Context, refusal error) {
	d := diagnosis{outputWriter: w, began: time.Now(), refusals: 1}
	d.noteRefused(0)
	for !permanent.Is(refusal) && !d.isProven() {
		isAlive := d.refusals >= plainRefusals && d.probe(ctx)
		if !isAlive {
			w.pause(ctx)
		}
		refusal = w.write(ctx, w.queue[:1])
		if refusal == nil {
			w.isFlaky = w.isFlaky || d.refusals < plainRefusals || d.proofs > 0
			w.confirm(0, 1)
			return
		}
		if ctx.Err() != nil {
			return
		}
		d.refusals++
		if isAlive {
			d.proofs++
		}
	}
	w.backOff.Reset()
	if w.queue[0].Count > 1 {
		w.splitArchive()
		return
	}
	w.giveUpFront(ctx, refusal)
}

func (d *diagnosis) isProven() bool {
	switch {
	case d.queue[0].Count > 1: // An archive is only split, which harms nothing.
		return d.proofs > 0
	case d.isFlaky:
		return d.proofs >= proofsIfFlaky
	}
	return d.proofs >= proofs
}

// probe reports whether the output has taken some other message.
func (d *diagnosis) probe(ctx context.Context) bool {
	if front := d.queue[0]; front.Count > 1 {
		// The archive stays whole, so the line that is taken will come again with it.
		lines := linesOf(front)
		if d.repeat(ctx, lines[d.choose(append(overtakers(lines), 0))]) {
			return true
		}
	} else if d.overtake(ctx) {
		return true
	}
	// Delivery is at least once, and what was taken last is the latest of its key, so it is safe to repeat.
	if d.lastTaken.Payload == nil || time.Since(d.began) < repeatAfter {
		return false
	}
	if d.lastTaken.Count > 1 {
		lines := linesOf(d.lastTaken)
		d.lastTaken = lines[len(lines)-1]
	}
	return d.repeat(ctx, d.lastTaken)
}

// overtake delivers a later message of the queue, if one may go first.
func (d *diagnosis) overtake(ctx context.Context) bool {
	candidates := overtakers(d.queue)
	if len(candidates) == 0 {
		return false
	}
	i := d.choose(candidates)
	if d.write(ctx, d.queue[i:i+1]) != nil {
		d.probeFailed = true
		d.noteRefused(i)
		return false
	}
	d.confirm(i, i+1)
	return true
}

// choose takes the first candidate until a probe fails, and then any, since the first may be undeliverable too.
func (d *diagnosis) choose(candidates []int) int {
	if d.probeFailed {
		return candidates[rand.IntN(len(candidates))]
	}
	return candidates[0]
}

func (d *diagnosis) repeat(ctx context.Context, message Message) bool {
	message.Count = 0 // Nothing is lost if it stays in flight.
	// It is not among the undelivered, which it may be overtaking, so it states no bound.
	message.Payload, message.bound = message.Payload.Copy(), bound{}
	message.Payload.MetaDelete(metaCompleteUntil)
	if d.write(ctx, []Message{message}) != nil {
		d.probeFailed = true
		return false
	}
	return true
}

func (d *diagnosis) noteRefused(i int) {
	if d.queue[i].Size >= largeMessage {
		d.outbox.countAsAside(&d.queue[i], true)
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
