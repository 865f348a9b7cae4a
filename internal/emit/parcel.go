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

// A stored parcel is a list of S2 blocks, which hold whole letters. Results
// repeat themselves so much that packing them is cheaper than syncing them.
const (
	blockBytes    = 256 << 10
	maxBlockBytes = 1 << 30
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

// Packer encodes parcels, and keeps its buffers from one to the next.
type Packer struct{ plain, block, parcel []byte }

// Pack encodes letters for a store. The bytes are valid until the next call.
func (p *Packer) Pack(letters []Letter) []byte {
	p.parcel, p.plain = p.parcel[:0], p.plain[:0]
	for i := range letters {
		if p.plain = appendLetter(p.plain, &letters[i]); len(p.plain) >= blockBytes || i == len(letters)-1 {
			p.block = s2.Encode(p.block[:cap(p.block)], p.plain)
			p.parcel, p.plain = wire.AppendBytes(p.parcel, p.block), p.plain[:0]
		}
	}
	return p.parcel
}

func appendLetter(out []byte, letter *Letter) []byte {
	body, _ := letter.Message.AsBytes() // Benthos never fails this.
	if letter.Body != nil {
		body = letter.Body()
	}
	out = wire.AppendInts(out, int64(letter.Kind), int64(letter.Count))
	out = wire.AppendBytes(wire.AppendBytes(out, letter.Key), body)
	err := letter.Message.GetError()
	if out = wire.AppendBool(out, err != nil); err != nil {
		out = wire.AppendBytes(out, err.Error())
	}
	_ = letter.Message.MetaWalkMut(func(name string, value any) error {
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
func Unpack(parcel []byte) ([]Letter, error) {
	var letters []Letter
	for blocks := wire.NewReader(parcel); blocks.More(); {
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
			letters = append(letters, readLetter(in))
		}
		if err := in.Finish(); err != nil {
			return nil, err
		}
	}
	return letters, nil
}

func readLetter(in *wire.Reader) Letter {
	kind, count, key, body := in.Int(), in.Int(), in.Bytes(), in.Bytes()
	if kind < 0 || kind >= int64(kinds) {
		in.Fail()
	}
	message := service.NewMessage(body)
	if in.Bool() {
		message.SetError(errors.New(string(in.Bytes())))
	}
	for metaType := in.Int(); metaType != metaEnd; metaType = in.Int() {
		value := readMetaValue(in, metaType)
		message.MetaSetMut(string(in.Bytes()), value)
	}
	return Letter{Kind: Kind(kind), Message: message, Key: string(key), Size: len(body), Count: int(count)}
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
