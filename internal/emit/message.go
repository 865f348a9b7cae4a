package emit

import (
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Kind says what a message is. The values are stored.
type Kind uint8

// The kinds of message.
const (
	Result Kind = iota
	Late
	Rejected
	kinds
)

// String is the kind's name in metadata.
func (k Kind) String() string { return [...]string{"result", "late", "rejected"}[k] }

// Counts is a number of results or events for each Kind.
type Counts [kinds]int

// Add adds other to c, kind by kind.
func (c *Counts) Add(other Counts) {
	for kind, count := range other {
		c[kind] += count
	}
}

// Total is the sum over all kinds.
func (c Counts) Total() int { return c[Result] + c[Late] + c[Rejected] }

// String spells the counts out for the log.
func (c Counts) String() string {
	return fmt.Sprintf("%d results, %d late events and %d rejected events", c[Result], c[Late], c[Rejected])
}

// Message is one message to deliver.
type Message struct {
	Kind    Kind
	Payload *service.Message
	// Body, if set, gives the payload's bytes. Only Pack and the output's writer call it.
	Body func() []byte
	// Key is shared by the results that must be delivered in order.
	Key string
	// Size is roughly the memory that the message holds, and Count the results or events in it.
	Size, Count int

	bound bound
	// stored is nil without a store.
	stored *storedBatch
	// undeliverable is stored. It marks a message that its output has shown it will not take.
	undeliverable bool
	// countsAsAside says which of the outbox's two limits the message counts against.
	countsAsAside bool
	// isLine marks a result that was cut from an archive.
	isLine bool
}

// copyPayload gives a payload that an output's processors may change.
func (m *Message) copyPayload() *service.Message {
	payload := m.Payload.Copy()
	if m.Body != nil {
		payload.SetBytes(m.Body())
	}
	return payload
}

// Batch is messages that were posted together.
type Batch struct {
	// ID names the entry of the store that holds the messages, which are then of one kind. It is zero without a store.
	ID       uint64
	Messages []Message
}

// messageOverhead is roughly what a message and its metadata weigh.
const messageOverhead = 400

// SizeOf is roughly the memory that a message holds. It does not serialise a structured one to find out.
func SizeOf(payload *service.Message) int {
	if !payload.HasBytes() {
		return messageOverhead
	}
	body, _ := payload.AsBytes()
	return len(body) + messageOverhead
}
