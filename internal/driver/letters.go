package driver

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/watermark"
)

const (
	metaSignal    = "event_window_signal"
	metaKind      = "event_window_kind"
	metaWatermark = "event_window_watermark"
	metaID        = "event_window_id"
	metaKey       = "event_window_key"
	metaTimestamp = "event_window_timestamp"
	metaLateBy    = "event_window_late_by"
)

// messageOverhead is roughly what a message and its metadata weigh.
const messageOverhead = 400

// mailroom turns what the engine says into messages.
type mailroom struct {
	routes  emit.Routes
	encoder *emit.Encoder
	delta   bool

	letters []emit.Letter
	// bytes is the size of letters.
	bytes int
	// unrouted letters leave with the next message that passes.
	unrouted []emit.Letter

	// archive is nil if each result is a message.
	archive *archive
	// outputIsBehind has archives written at once, so that neither core waits.
	outputIsBehind bool

	// Results come in runs under one watermark, so its text is kept.
	watermark     int64
	watermarkText string
	scratch       []byte
}

func (m *mailroom) open(cfg *config.Config, routes emit.Routes) {
	*m = mailroom{
		routes: routes, encoder: emit.NewEncoder(&cfg.Engine), delta: cfg.Engine.Windows.Delta,
		watermark: watermark.None, unrouted: m.unrouted,
	}
	if cfg.ArchiveLines {
		m.archive = newArchive(&cfg.Engine)
	}
}

func (m *mailroom) addResult(result *engine.Result) {
	if m.archive != nil {
		if m.archive.add(result) {
			m.endArchive()
		}
		return
	}
	m.scratch = m.encoder.Append(m.scratch[:0], result)
	message, size := m.newResult(bytes.Clone(m.scratch), result.Watermark), len(m.scratch)
	m.scratch = m.encoder.AppendID(m.scratch[:0], result)
	message.MetaSetMut(metaID, string(m.scratch))
	if result.Key != "" {
		message.MetaSetMut(metaKey, unquote(result.Key))
	}
	m.add(emit.Letter{Kind: emit.Result, Message: message, Key: result.Key + result.Source, Size: size, Count: 1})
}

func (m *mailroom) isArchiving() bool { return m.archive != nil && m.archive.count > 0 }

func (m *mailroom) endArchive() {
	if !m.isArchiving() {
		return
	}
	letter := emit.Letter{Kind: emit.Result, Size: m.archive.bytes, Count: m.archive.count}
	text, later := m.archive.take(m.outputIsBehind || m.routes[emit.Result] == nil)
	letter.Message, letter.Body = m.newResult(text, m.archive.watermark), later
	m.add(letter)
}

func (m *mailroom) newResult(body []byte, at int64) *service.Message {
	message := service.NewMessage(body)
	m.label(message, emit.Result, at)
	if m.delta {
		message.MetaSetMut(extract.MetaMode, "delta")
	}
	return message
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

// addEvent passes on a late or rejected event, with its own bytes and metadata.
func (m *mailroom) addEvent(original *service.Message, event *engine.Event, verdict *engine.Verdict) {
	message := original.Copy()
	if event.Text != nil {
		message.SetBytes(event.Text)
		message.MetaSetMut(extract.MetaLineNumber, event.Line)
	}
	message = message.DeepCopy() // It outlives its acknowledgement.
	kind := emit.Rejected
	if verdict.Outcome == engine.Late {
		kind = emit.Late
		message.MetaSetMut(metaTimestamp, engine.FormatTime(event.Time))
		message.MetaSetMut(metaLateBy, lateBy(event, verdict).String())
	} else {
		message.SetError(verdict.Err)
	}
	m.label(message, kind, verdict.Watermark)
	m.add(emit.Letter{Kind: kind, Message: message, Size: sizeOf(message), Count: 1})
}

// lateBy is how far the event was behind the watermark.
func lateBy(event *engine.Event, verdict *engine.Verdict) time.Duration {
	return max(time.Unix(0, verdict.Watermark).Sub(time.Unix(0, event.Time)), 0)
}

func sizeOf(message *service.Message) int {
	if !message.HasBytes() {
		return 0
	}
	body, _ := message.AsBytes()
	return len(body)
}

func (m *mailroom) label(message *service.Message, kind emit.Kind, at int64) {
	message.MetaSetMut(metaKind, kind.String())
	if at == watermark.None {
		message.MetaDelete(metaWatermark) // An earlier window may have set it.
		return
	}
	if at != m.watermark {
		m.watermark, m.watermarkText = at, engine.FormatTime(at)
	}
	message.MetaSetMut(metaWatermark, m.watermarkText)
}

func (m *mailroom) add(letter emit.Letter) {
	letter.Size += messageOverhead
	if m.routes[letter.Kind] == nil {
		m.unrouted = append(m.unrouted, letter)
		return
	}
	m.letters, m.bytes = append(m.letters, letter), m.bytes+letter.Size
}

func (m *mailroom) hasLetters() bool { return len(m.letters) > 0 || m.isArchiving() }

func (m *mailroom) takeLetters() []emit.Letter {
	m.endArchive()
	letters := m.letters
	m.letters, m.bytes = nil, 0
	return letters
}

// recycle gives back the slice of takeLetters, before any letter is added.
func (m *mailroom) recycle(letters []emit.Letter) {
	clear(letters)
	m.letters = letters[:0]
}

func (m *mailroom) takeUnrouted() service.MessageBatch {
	if m.routes[emit.Result] == nil {
		m.endArchive()
	}
	if len(m.unrouted) == 0 {
		return nil
	}
	batch := make(service.MessageBatch, len(m.unrouted))
	for i, letter := range m.unrouted {
		batch[i] = letter.Message
	}
	m.unrouted = nil
	return batch
}
