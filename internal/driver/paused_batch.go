package driver

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/store/format"
	"example.com/tidemark/internal/store/wire"
)

// maxPausedBatchBytes keeps a whole file that came as one message from being copied
// into the store. The firings within a larger batch are not cut.
const maxPausedBatchBytes = 64 << 20

// progress is how far the batch that is being applied has come.
type progress struct {
	// wait is nil between batches.
	wait waitFunc
	// done counts the events and signals that have been applied, of which skip have yet to be passed again.
	done, skip int
	// These are set only with a store. messages is the batch in a form that is safe to pack while it is read.
	bytes    int
	messages service.MessageBatch
	// packed is set once the batch has been paused.
	packed []byte
	// err is why a wait failed. The rest of the batch is then left for later.
	err error
}

// pausedBatch is a batch that a long firing has interrupted. It is stored with the
// firing's first piece. Without it, a commit in the middle of a batch would record an
// offset or a Note that covers events not yet applied, and a crash would lose them.
type pausedBatch struct {
	packed []byte
	done   int
}

// applyBatch applies all of a batch after what from has done, or else leaves the rest in d.paused.
func (d *Driver) applyBatch(batch SourceBatch, from pausedBatch, wait waitFunc) (size int, err error) {
	d.applying, d.progress = batch, progress{wait: wait, done: from.done, skip: from.done, packed: from.packed}
	if d.committer != nil {
		d.progress.prepareToPack(batch.Batch)
	}
	d.pieces.start = d.builder.Bytes()
	if batch.Feed != nil {
		d.committer.keepNote(batch.Feed(d.engine, d.applyReceived)) // It stops at a long firing by itself, and its Note says where.
	} else {
		d.applyAll(batch.Batch)
	}
	p := d.progress
	d.applying, d.progress = SourceBatch{}, progress{}

	if p.err != nil {
		d.paused = &pausedBatch{p.packed, p.done}
	} else if p.packed != nil {
		d.committer.notes[format.PausedBatchKey], d.committer.notes[format.PausedAtKey] = nil, nil
		d.committer.wake()
	}
	return p.bytes, p.err
}

func (p *progress) prepareToPack(batch service.MessageBatch) {
	p.messages = batch
	for _, message := range batch {
		p.bytes += emit.SizeOf(message)
	}
	// Packing serialises a structured message in place, which would race with the goroutines that read ahead.
	if slices.ContainsFunc(batch, func(message *service.Message) bool { return !message.HasBytes() }) {
		p.messages = batch.Copy()
	}
}

// admit is asked before each event and signal, and reports whether to apply it now.
func (d *Driver) admit() bool {
	p := &d.progress
	if p.skip > 0 {
		p.skip--
		return false
	}
	if p.err == nil && d.engine.Busy() {
		p.err = d.pause()
	}
	if p.err != nil {
		return false
	}
	p.done++
	return true
}

// pause finishes a firing in the middle of a batch.
func (d *Driver) pause() error {
	p, c := &d.progress, d.committer
	if c == nil {
		_ = d.finishFiring(p.wait) // Nothing could keep the rest of the batch, so the next event finishes the firing in one piece.
		return nil
	}
	if p.packed == nil {
		p.packed = packBatch(&d.applying, p.messages)
		c.notes[format.PausedBatchKey] = p.packed
		c.keepNote(d.applying.Note)
	}
	c.notes[format.PausedAtKey] = wire.AppendInts(nil, int64(p.done))
	return d.finishFiring(p.wait)
}

func (d *Driver) resumeBatch(wait waitFunc) error {
	from := *d.paused
	batch, err := unpackBatch(from.packed)
	if err != nil {
		return err
	}
	d.paused = nil
	d.engine.SetClock(d.idleGate.betweenTicks(d.clock.read(time.Now(), true)))
	_, err = d.applyBatch(batch, from, wait)
	return err
}

func packBatch(batch *SourceBatch, payloads service.MessageBatch) []byte {
	messages := make([]emit.Message, len(payloads))
	for i, payload := range payloads {
		messages[i].Payload = payload
	}
	refusal := ""
	if batch.Refusal != nil {
		refusal = batch.Refusal.Error()
	}
	out := wire.AppendBool(wire.AppendBytes(wire.AppendBytes(nil, batch.Source), refusal), batch.Relayed)
	return wire.AppendBytes(out, new(emit.Packer).Pack(messages))
}

func unpackBatch(packed []byte) (batch SourceBatch, err error) {
	in := wire.NewReader(packed)
	if source := in.Bytes(); len(source) > 0 {
		batch.Source = source
	}
	if refusal := in.Bytes(); len(refusal) > 0 {
		batch.Refusal = errors.New(string(refusal))
	}
	batch.Relayed = in.Bool()
	messages, err := emit.Unpack(in.Bytes())
	for _, message := range messages {
		batch.Batch = append(batch.Batch, message.Payload)
	}
	if err != nil {
		return batch, err
	}
	return batch, in.Finish()
}

// restorePaused takes the two entries of a paused batch, in the order of their keys.
func (c *committer) restorePaused(key string, value []byte) error {
	if key == format.PausedBatchKey {
		c.paused = &pausedBatch{packed: bytes.Clone(value)}
		_, err := unpackBatch(value)
		return err
	}
	if c.paused == nil {
		return wire.ErrDamaged
	}
	in := wire.NewReader(value)
	c.paused.done = int(in.Int())
	return in.Finish()
}
