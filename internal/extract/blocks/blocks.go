// Package blocks lets a scanner use its read buffers again. Allocating each one
// afresh keeps the garbage collector busy for a fifth of a run.
//
// Some components keep a message's bytes after they have acknowledged it. So a
// block comes back only if each message in it was acknowledged, and was also
// marked as used up by a reader that keeps none of its bytes.
package blocks

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Pool holds blocks of one size. The zero value is empty.
type Pool struct{ idle sync.Pool }

// Block is a buffer that messages are cut from.
type Block struct {
	Bytes []byte

	pool *Pool
	// holders counts the scanner, and each message that is still out.
	holders atomic.Int32
}

// Get returns a block that the caller holds until it calls Release.
func (p *Pool) Get(size int) *Block {
	b, _ := p.idle.Get().(*Block)
	if b == nil {
		b = &Block{Bytes: make([]byte, size), pool: p}
	}
	b.holders.Store(1)
	return b
}

// Release gives up one hold on the block.
func (b *Block) Release() {
	if b.holders.Add(-1) == 0 {
		b.pool.idle.Put(b)
	}
}

type loanKey struct{}

type loan struct {
	block  *Block
	usedUp atomic.Bool
}

// Lend notes that a message's bytes lie in the block.
func (b *Block) Lend(message *service.Message) *service.Message {
	b.holders.Add(1)
	return message.WithContext(context.WithValue(message.Context(), loanKey{}, &loan{block: b}))
}

// UseUp promises that nothing of a message's bytes is kept once it is acknowledged.
func UseUp(message *service.Message) {
	if l, ok := message.Context().Value(loanKey{}).(*loan); ok {
		l.usedUp.Store(true)
	}
}

// OnAck wraps the acknowledgement of a message that Lend may have returned.
func OnAck(message *service.Message, ack service.AckFunc) service.AckFunc {
	l, lent := message.Context().Value(loanKey{}).(*loan)
	if !lent {
		return ack
	}
	return func(ctx context.Context, err error) error {
		if err == nil && l.usedUp.Swap(false) {
			l.block.Release()
		}
		return ack(ctx, err)
	}
}
