package emit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/store/wire"
)

// A stored batch is a list of S2 blocks, which hold whole messages. Results
// repeat themselves so much that packing them is cheaper than syncing them.
const (
	blockBytes    = 256 << 10
	maxBlockBytes = 1 << 30
)

// These are added to a stored Kind, from format 2 on.
const (
	undeliverableFlag = 32
	// boundFlag says that a bound follows the body.
	boundFlag = 16
)

// The types of stored metadata. Other values go as JSON.
const (
	metaEnd = iota
	metaString
	metaBytes
	metaInt
	metaInt64
	metaFloat
	metaTime
	metaJSON
)

// Packer encodes batches, and keeps its buffers from one to the next.
type Packer struct{ plain, block, packed []byte }

// Pack encodes messages for a store. The bytes are valid until the next call.
func (p *Packer) Pack(messages []Message) []byte {
	p.packed, p.plain = p.packed[:0], p.plain[:0]
	for i := range messages {
		p.plain = appendMessage(p.plain, &messages[i])
		if len(p.plain) >= blockBytes || i == len(messages)-1 {
			p.block = s2.Encode(p.block[:cap(p.block)], p.plain)
			p.packed, p.plain = wire.AppendBytes(p.packed, p.block), p.plain[:0]
		}
	}
	return p.packed
}

func appendMessage(out []byte, message *Message) []byte {
	body, _ := message.Payload.AsBytes() // Benthos never fails this.
	if message.Body != nil {
		body = message.Body()
	}
	kind := int64(message.Kind)
	if message.undeliverable {
		kind |= undeliverableFlag
	}
	b := message.bound
	if b.isSet {
		kind |= boundFlag
	}
	out = wire.AppendInts(out, kind, int64(message.Count))
	out = wire.AppendBytes(wire.AppendBytes(out, message.Key), body)
	if b.isSet {
		out = wire.AppendInts(wire.AppendBytes(out, b.origin), b.floor, b.until)
	}
	err := message.Payload.GetError()
	out = wire.AppendBool(out, err != nil)
	if err != nil {
		out = wire.AppendBytes(out, err.Error())
	}
	_ = message.Payload.MetaWalkMut(func(name string, value any) error {
		out = wire.AppendBytes(appendMetaValue(out, value), name)
		return nil
	})
	return wire.AppendInts(out, metaEnd)
}

func appendMetaValue(out []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return wire.AppendBytes(wire.AppendInts(out, metaString), v)
	case []byte:
		return wire.AppendBytes(wire.AppendInts(out, metaBytes), v)
	case int:
		return wire.AppendInts(out, metaInt, int64(v))
	case int64:
		return wire.AppendInts(out, metaInt64, v)
	case float64:
		return wire.AppendInts(out, metaFloat, int64(math.Float64bits(v)))
	case time.Time:
		if text, err := v.MarshalBinary(); err == nil {
			return wire.AppendBytes(wire.AppendInts(out, metaTime), text)
		}
	default:
		if text, err := json.Marshal(v); err == nil {
			return wire.AppendBytes(wire.AppendInts(out, metaJSON), text)
		}
	}
	return appendMetaValue(out, fmt.Sprint(value))
}

// Unpack decodes what Pack made.
func Unpack(packed []byte) ([]Message, error) {
	var messages []Message
	for blocks := wire.NewReader(packed); blocks.More(); {
		block := blocks.Bytes()
		if size, err := s2.DecodedLen(block); err != nil || size > maxBlockBytes {
			return nil, wire.ErrDamaged
		}
		plain, err := s2.Decode(nil, block)
		if err != nil {
			return nil, wire.ErrDamaged
		}
		in := wire.NewReader(plain)
		for in.More() {
			messages = append(messages, readMessage(in))
		}
		if err := in.Finish(); err != nil {
			return nil, err
		}
	}
	return messages, nil
}

func readMessage(in *wire.Reader) Message {
	kind, count, key, body := in.Int(), in.Int(), in.Bytes(), in.Bytes()
	undeliverable := kind&undeliverableFlag != 0
	var b bound
	if kind&boundFlag != 0 {
		b = bound{isSet: true, origin: string(in.Bytes()), floor: in.Int(), until: in.Int()}
	}
	kind &^= undeliverableFlag | boundFlag
	if kind < 0 || kind >= int64(kinds) {
		in.Fail()
	}
	payload := service.NewMessage(body)
	if in.Bool() {
		payload.SetError(errors.New(string(in.Bytes())))
	}
	for metaType := in.Int(); metaType != metaEnd; metaType = in.Int() {
		value := readMetaValue(in, metaType)
		payload.MetaSetMut(string(in.Bytes()), value)
	}
	return Message{Kind: Kind(kind), Payload: payload, Key: string(key), Size: len(body), Count: int(count), undeliverable: undeliverable, bound: b}
}

func readMetaValue(in *wire.Reader, metaType int64) any {
	switch metaType {
	case metaString:
		return string(in.Bytes())
	case metaBytes:
		return in.Bytes()
	case metaInt:
		return int(in.Int())
	case metaInt64:
		return in.Int()
	case metaFloat:
		return math.Float64frombits(uint64(in.Int()))
	case metaTime:
		var t time.Time
		if t.UnmarshalBinary(in.Bytes()) == nil {
			return t
		}
	case metaJSON:
		var value any
		decoder := json.NewDecoder(bytes.NewReader(in.Bytes()))
		decoder.UseNumber()
		if decoder.Decode(&value) == nil {
			return value
		}
	}
	in.Fail()
	return nil
}
