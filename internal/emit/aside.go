package emit

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"

	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/internal/retry"
)

// restPerRetry keeps the retries of what is set aside to a tenth of the time of an output that is slow to refuse.
const restPerRetry = 9

// asideQueue is an undeliverable message and, if it is a result, the later results of its key.
type asideQueue struct{ messages []Message }

// asideQueues are retried one at a time, each in its turn.
type asideQueues struct {
	inTurn  []*asideQueue
	byKey   map[string]*asideQueue
	backOff backoff.BackOff
	retryAt time.Time
}

func newAsideQueues() asideQueues {
	return asideQueues{byKey: map[string]*asideQueue{}, backOff: retry.NewBackOff()}
}

func (a *asideQueues) isDue() bool { return len(a.inTurn) > 0 && !time.Now().Before(a.retryAt) }

// all yields every message of a writer, those of one key in their order.
func (w *outputWriter) all() iter.Seq[Message] {
	return func(yield func(Message) bool) {
		if w == nil {
			return
		}
		for _, queue := range append(slices.Clone(w.aside.inTurn), &asideQueue{w.queue}) {
			for _, message := range queue.messages {
				if !yield(message) {
					return
				}
			}
		}
	}
}

// tryHoldingBack sets a message aside if it is undeliverable, or must wait for one that is.
func (w *outputWriter) tryHoldingBack(message *Message) bool {
	var queue *asideQueue
	if message.Kind == Result && !message.mayBeArchive() {
		queue = w.aside.byKey[message.Key]
	}
	if queue == nil && !message.undeliverable {
		return false
	}
	if queue == nil {
		queue = &asideQueue{}
		w.aside.inTurn = append(w.aside.inTurn, queue)
		if message.Kind == Result {
			w.aside.byKey[message.Key] = queue
		}
	}
	w.isReordered = true
	w.outbox.countAsAside(message, true)
	queue.messages = append(queue.messages, *message)
	return true
}

// tryHoldingBackLines does the same for the lines of an archive at the front of the queue, and reports whether it held any.
func (w *outputWriter) tryHoldingBackLines() bool {
	if len(w.aside.byKey) == 0 || !w.queue[0].mayBeArchive() {
		return false
	}
	isHeld := func(line Message) bool { return w.aside.byKey[line.Key] != nil }
	lines := linesOf(w.queue[0])
	if !slices.ContainsFunc(lines, isHeld) {
		return false
	}
	if free := slices.DeleteFunc(slices.Clone(lines), isHeld); len(free) > 0 {
		w.replaceFront(joinLines(free))
	} else {
		w.replaceFront()
	}
	for _, line := range lines {
		if isHeld(line) {
			w.outbox.count(&line, 1)
			w.tryHoldingBack(&line)
		}
	}
	return true
}

// splitArchive makes each line of the archive at the front a message, so that one bad result keeps no other back.
func (w *outputWriter) splitArchive() {
	w.replaceFront(linesOf(w.queue[0])...)
	w.limit = maxQueued.messages
}

func (w *outputWriter) replaceFront(with ...Message) {
	w.outbox.count(&w.queue[0], -1)
	for i := range with {
		w.outbox.count(&with[i], 1)
	}
	w.queue = slices.Replace(w.queue, 0, 1, with...)
}

// giveUpFront diverts the message at the front of the queue, or else sets it aside.
func (w *outputWriter) giveUpFront(ctx context.Context, refusal error) {
	w.waitingSince = time.Time{}
	if w.tryDiverting(ctx, w.queue[0], refusal) {
		w.remove(0, 1)
		return
	}
	if w.queue[0].mayBeArchive() {
		w.replaceFront(linesOf(w.queue[0])...) // Its one line tells its key.
	}
	w.queue[0].undeliverable = true
	w.outbox.markChanged(w.queue[0].stored)
	w.queue = slices.DeleteFunc(w.queue, func(message Message) bool { return w.tryHoldingBack(&message) })
	w.aside.backOff.Reset()
	w.aside.retryAt = time.Now().Add(w.aside.backOff.NextBackOff())
}

// retryAside tries the first message of the queue whose turn it is.
func (w *outputWriter) retryAside(ctx context.Context) {
	a, began := &w.aside, time.Now()
	queue := a.inTurn[0]
	first := queue.messages[0]
	refusal := w.write(ctx, []Message{first})
	if refusal == nil {
		w.outbox.confirm(first)
		w.lastTaken, w.failing = first, true
	}
	isGone := refusal == nil || w.tryDiverting(ctx, first, refusal)
	a.inTurn = a.inTurn[1:]
	if !isGone {
		a.inTurn = append(a.inTurn, queue)
		a.retryAt = time.Now().Add(max(a.backOff.NextBackOff(), restPerRetry*time.Since(began)))
		return
	}
	a.backOff.Reset()
	if first.Kind == Result {
		delete(a.byKey, first.Key)
	}
	released := queue.messages[1:]
	for i := range released {
		w.outbox.countAsAside(&released[i], false)
	}
	w.queue = slices.Insert(w.queue, 0, released...)
}

// tryDiverting gives an undeliverable message to undeliverable.output, and says what became of it.
func (w *outputWriter) tryDiverting(ctx context.Context, message Message, refusal error) (diverted bool) {
	o := w.outbox
	fate := "Set undeliverable.output to take such messages. Until then it is set aside"
	if to := w.output.Undeliverable; to != nil {
		flagged := message
		flagged.Payload, flagged.Body = message.copyPayload(), nil
		flagged.Payload.SetError(w.explain(&message, refusal))
		err := w.send(ctx, to, []Message{flagged})
		diverted = err == nil
		fate = fmt.Sprintf("%s refused it too (%v), so it is set aside", to.Name, err)
	}
	if diverted {
		o.confirm(message)
		o.status.Diverted++
		w.logUndeliverable.Do(func() {
			o.log.Errorf("%s will not take %s, so it went to %s: %v", w.output.Name, describe(&message), w.output.Undeliverable.Name, refusal)
		})
	} else if ctx.Err() == nil {
		w.logUndeliverable.Do(func() {
			o.log.Errorf("%s will not take %s: %v. %s and retried now and then, and later results of its key wait. The input is blocked past %d such messages or %d MiB.",
				w.output.Name, describe(&message), refusal, fate, maxAside.messages, maxAside.bytes>>20)
		})
	}
	return diverted
}

// explain keeps the error that a rejected event came with.
func (w *outputWriter) explain(message *Message, refusal error) error {
	if earlier := message.Payload.GetError(); earlier != nil {
		return fmt.Errorf("%s will not take this message: %w; its own error was: %w", w.output.Name, refusal, earlier)
	}
	return fmt.Errorf("%s will not take this message: %w", w.output.Name, refusal)
}

func describe(message *Message) string {
	const longestID = 120
	if id, found := message.Payload.MetaGet(metaID); found && message.Kind == Result {
		return "the result " + printable.Clip(id, longestID)
	}
	return fmt.Sprintf("a message of kind %s and %d bytes", message.Kind, SizeOf(message.copyPayload())-messageOverhead)
}
