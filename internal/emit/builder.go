package emit

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/watermark"
)

// MetaWatermark is set on what leaves, and read from a watermark signal.
const MetaWatermark = "event_window_watermark"

const (
	metaKind          = "event_window_kind"
	metaID            = "event_window_id"
	metaKey           = "event_window_key"
	metaTimestamp     = "event_window_timestamp"
	metaLateBy        = "event_window_late_by"
	metaTiming        = "event_window_timing"
	metaSource        = "event_window_source"
	metaCompleteUntil = "event_window_complete_until"
)

// Builder turns what the engine gives into messages. It is for one goroutine at a time.
type Builder struct {
	routes  Routes
	encoder *Encoder
	delta   bool
	// sharedKey is the Key of every row of a sorted query, which keeps them all in order. It is otherwise empty.
	sharedKey string

	messages []Message
	// bytes is the size of messages.
	bytes int
	// unrouted messages leave with the next batch that passes a processor.
	unrouted []Message

	// archive is nil if each result is a message.
	archive *archive
	// OutputIsBehind has archives encoded at once, since the output's writer is then the busier goroutine.
	OutputIsBehind bool

	watermark, completeUntil timeText
	scratch                  []byte
}

// timeText keeps a time as metadata, since results come in runs that share it.
type timeText struct {
	time int64
	text any
}

func (t *timeText) of(time int64) any {
	if t.text == nil || time != t.time {
		t.time, t.text = time, engine.FormatTime(time)
	}
	return t.text
}

// Open starts afresh with new routes, and keeps only the unrouted messages.
func (b *Builder) Open(cfg *config.Config, routes Routes) {
	*b = Builder{routes: routes, encoder: NewEncoder(&cfg.Engine), delta: cfg.Engine.Windows.Delta, unrouted: b.unrouted}
	if cfg.Query != nil && cfg.Query.Sorted {
		b.sharedKey = "sorted"
	}
	if cfg.ArchiveLines {
		b.archive = newArchive(&cfg.Engine)
	}
}

// AddResult copies what it needs of a result.
func (b *Builder) AddResult(result *engine.Result) {
	if result.Row != nil {
		b.addRow(result)
		return
	}
	if b.archive != nil {
		b.addToArchive(result)
		return
	}
	b.scratch = b.encoder.Append(b.scratch[:0], result)
	payload, size := b.newResult(bytes.Clone(b.scratch), result.Watermark), len(b.scratch)
	b.scratch = b.encoder.AppendID(b.scratch[:0], result)
	payload.MetaSetMut(metaID, string(b.scratch))
	if result.Key != "" {
		payload.MetaSetMut(metaKey, unquote(result.Key))
	}
	b.add(Message{Kind: Result, Payload: payload, Key: result.Key + result.Source, Size: size + messageOverhead, Count: 1, bound: boundOf(result)})
}

// EndFiring raises the bound of the latest result. It is for engine.OnFired.
func (b *Builder) EndFiring(completeUntil int64) {
	if b.isArchiving() {
		b.archive.last.until = completeUntil
		return
	}
	messages := b.messages
	if b.routes[Result] == nil {
		messages = b.unrouted
	}
	for i := range slices.Backward(messages) {
		if last := &messages[i]; last.Kind == Result {
			last.bound.until = completeUntil
			b.labelBound(last)
			return
		}
	}
}

func (b *Builder) labelBound(message *Message) {
	if message.bound.until != watermark.None {
		message.Payload.MetaSetMut(metaCompleteUntil, b.completeUntil.of(message.bound.until))
	}
	if message.bound.origin != "" {
		message.Payload.MetaSetMut(metaSource, unquote(message.bound.origin))
	}
}

// addToArchive ends a full archive only now, since EndFiring may yet concern its last result.
func (b *Builder) addToArchive(result *engine.Result) {
	a := b.archive
	switch {
	case result.Origin != a.last.origin:
		b.endArchive()
	case a.bytes >= archiveBytes:
		a.last.until = a.first.floor // The next archive raises the bound, so this one can stay whole.
		b.endArchive()
	}
	a.add(result)
}

func (b *Builder) isArchiving() bool { return b.archive != nil && b.archive.count > 0 }

// endArchive gives the last result a message of its own if it raises the bound. A
// message's metadata goes to each of its lines, and the first would make the rest late.
func (b *Builder) endArchive() {
	if !b.isArchiving() {
		return
	}
	a := *b.archive
	text, later := b.archive.take(b.OutputIsBehind || b.routes[Result] == nil)
	add := func(part func([]byte) []byte, count, size int, bound bound) {
		message := Message{Kind: Result, Key: b.sharedKey, Size: size + messageOverhead, Count: count, bound: bound}
		if later == nil {
			message.Payload = b.newResult(part(text), a.watermark)
		} else {
			message.Payload, message.Body = b.newResult(nil, a.watermark), func() []byte { return part(later()) }
		}
		labelFlush(message.Payload, a.isFlush)
		b.add(message)
	}
	switch {
	case a.count == 1:
		add(allLines, 1, a.bytes, a.last)
	case a.last.until == a.first.floor:
		add(allLines, a.count, a.bytes, a.first)
	default:
		add(allButLastLine, a.count-1, a.bytes-a.lastBytes, a.first)
		add(lastLine, 1, a.lastBytes, a.last)
	}
}

func (b *Builder) newResult(body []byte, at int64) *service.Message {
	payload := service.NewMessage(body)
	b.label(payload, Result, at)
	if b.delta {
		payload.MetaSetMut(extract.MetaMode, "delta")
	}
	return payload
}

// unquote gives a string key without its quotes, and any other as its JSON.
func unquote(key string) string {
	if key[0] != '"' {
		return key
	}
	text := key[1 : len(key)-1]
	if strings.Contains(text, `\`) {
		_ = json.Unmarshal([]byte(key), &text) // On failure the escapes stay.
	}
	return text
}

// AddEvent passes on a late or rejected event, with its own bytes and metadata.
func (b *Builder) AddEvent(original *service.Message, event *engine.Event, verdict *engine.Verdict) {
	payload := original.Copy()
	if event.Text != nil {
		payload.SetBytes(event.Text)
		payload.MetaSetMut(extract.MetaLineNumber, event.Line)
	}
	payload = payload.DeepCopy() // The input may reuse its bytes once it is acknowledged.
	kind := Rejected
	if verdict.Outcome == engine.Late {
		kind = Late
		payload.MetaSetMut(metaTimestamp, engine.FormatTime(event.Time))
		payload.MetaSetMut(metaLateBy, LateBy(event, verdict).String())
	} else {
		payload.SetError(verdict.Err)
	}
	b.label(payload, kind, verdict.Watermark)
	b.add(Message{Kind: kind, Payload: payload, Size: SizeOf(payload), Count: 1})
}

// LateBy is how far a late event was behind the watermark.
func LateBy(event *engine.Event, verdict *engine.Verdict) time.Duration {
	return max(time.Unix(0, verdict.Watermark).Sub(time.Unix(0, event.Time)), 0)
}

func (b *Builder) label(payload *service.Message, kind Kind, at int64) {
	payload.MetaSetMut(metaKind, kind.String())
	if at == watermark.None {
		payload.MetaDelete(MetaWatermark) // An earlier window may have set it.
		return
	}
	payload.MetaSetMut(MetaWatermark, b.watermark.of(at))
}

func (b *Builder) add(message Message) {
	if message.bound.isSet {
		b.labelBound(&message)
	}
	if b.routes[message.Kind] == nil {
		b.unrouted = append(b.unrouted, message)
		return
	}
	b.messages, b.bytes = append(b.messages, message), b.bytes+message.Size
}

// IsEmpty reports that Take has nothing to give.
func (b *Builder) IsEmpty() bool { return len(b.messages) == 0 && !b.isArchiving() }

// Bytes is the size of the messages that Take would give, apart from an unfinished archive.
func (b *Builder) Bytes() int { return b.bytes }

// Take gives the messages that have a route, in order.
func (b *Builder) Take() []Message {
	b.endArchive()
	messages := b.messages
	b.messages, b.bytes = nil, 0
	return messages
}

// Recycle gives back the slice that Take gave, to save allocating the next.
func (b *Builder) Recycle(messages []Message) {
	clear(messages)
	if b.messages == nil {
		b.messages = messages[:0]
	}
}

// Unrouted counts what TakeUnrouted would give.
func (b *Builder) Unrouted() (counts Counts) {
	b.endArchive()
	for _, message := range b.unrouted {
		counts[message.Kind] += message.Count
	}
	return counts
}

// TakeUnrouted gives the messages of the kinds that have no route.
func (b *Builder) TakeUnrouted() service.MessageBatch {
	if b.routes[Result] == nil {
		b.endArchive()
	}
	if len(b.unrouted) == 0 {
		return nil
	}
	batch := make(service.MessageBatch, len(b.unrouted))
	for i, message := range b.unrouted {
		batch[i] = message.Payload
	}
	b.unrouted = nil
	return batch
}
