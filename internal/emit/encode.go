package emit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strconv"
	"time"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// Encoder writes results as JSON, straight from their accumulators. It is for one goroutine at a time.
type Encoder struct {
	zone *time.Location
	// fields holds `,"name":` for each aggregate.
	fields []literal
	// keyless is MostBytes for a result with no key.
	keyless int

	// Results come in runs of one window, so its text is kept.
	window         windowing.Window
	idPrefix, span []byte
}

// literal is a text that, if it is short, is copied without a call.
type literal struct {
	text   string
	padded [16]byte
}

func newLiteral(text string) literal {
	l := literal{text: text}
	copy(l.padded[:], text)
	return l
}

func (l *literal) appendTo(out []byte) []byte {
	if len(l.text) > len(l.padded) {
		return append(out, l.text...)
	}
	return append(out, l.padded[:]...)[:len(out)+len(l.text)]
}

// NewEncoder writes the results of an engine with this config.
func NewEncoder(config *engine.Config) *Encoder {
	e := &Encoder{zone: cmp.Or(config.Windows.Zone, time.UTC), keyless: len(longestFrame)}
	for _, name := range config.Names {
		quoted, _ := json.Marshal(name) // A string cannot fail.
		e.fields = append(e.fields, newLiteral(","+string(quoted)+":"))
		e.keyless += len(",:") + len(quoted) + windowing.MaxCopiedValueBytes
	}
	return e
}

const longestFrame = `{"window_id":"2026-03-04T10:05:00.123456789Z/2026-03-04T10:05:00.123456789Z/",` +
	`"window_start":"2026-03-04T10:05:00.123456789+05:30","window_end":"2026-03-04T10:05:00.123456789+05:30",` +
	`"key":,"timing":"correction","revision":9223372036854775807}`

// MostBytes is the most that Append writes for a result that windowing.Results takes, and that has no source.
func (e *Encoder) MostBytes(r *engine.Result) int {
	return e.keyless + 3*len(r.Key) // Once as it is, and once escaped.
}

// AppendID appends a result's window_id: start/end, then /key and /source as JSON if it has them.
func (e *Encoder) AppendID(out []byte, r *engine.Result) []byte {
	e.formatWindow(r.Window)
	out = append(out, e.idPrefix...)
	for _, part := range [...]string{r.Key, r.Source} {
		if part != "" {
			out = append(append(out, '/'), part...)
		}
	}
	return out
}

// Append appends a result as one line of JSON, without the newline.
func (e *Encoder) Append(out []byte, r *engine.Result) []byte {
	if r.Row != nil {
		return append(out, r.Row.JSON...)
	}
	e.formatWindow(r.Window)
	out = append(append(out, `{"window_id":"`...), e.idPrefix...)
	out = append(appendOwner(out, r), e.span...)
	if r.Key != "" {
		out = append(append(out, `,"key":`...), r.Key...)
	}
	if r.Source != "" {
		out = append(append(out, `,"source":`...), r.Source...)
	}
	for i := range e.fields {
		out = r.AppendValue(e.fields[i].appendTo(out), i)
	}
	if r.Timing == windowing.OnTime && r.Revision == 0 {
		out = append(out, `,"timing":"on_time","revision":0`...)
	} else {
		out = append(append(out, `,"timing":"`...), r.Timing.String()...)
		out = strconv.AppendInt(append(out, `","revision":`...), r.Revision, 10)
	}
	if len(r.Replaces) > 0 {
		out = append(out, `,"replaces":[`...)
		for _, window := range r.Replaces {
			out = append(appendOwner(appendIDPrefix(append(out, '"'), window), r), `",`...)
		}
		out[len(out)-1] = ']'
	}
	return append(out, '}')
}

func (e *Encoder) formatWindow(window windowing.Window) {
	if window == e.window {
		return
	}
	e.window, e.idPrefix = window, appendIDPrefix(e.idPrefix[:0], window)
	start, end, _ := bytes.Cut(e.idPrefix, []byte{'/'})
	e.span = e.appendLocal(append(e.span[:0], `","window_start":"`...), window.Start, start)
	e.span = append(e.appendLocal(append(e.span, `","window_end":"`...), window.End, end), '"')
}

// appendIDPrefix uses UTC whatever the zone, so that ids sort by time.
func appendIDPrefix(out []byte, window windowing.Window) []byte {
	out = time.Unix(0, window.Start).UTC().AppendFormat(out, time.RFC3339Nano)
	return time.Unix(0, window.End).UTC().AppendFormat(append(out, '/'), time.RFC3339Nano)
}

// appendLocal is also given the time's text in UTC, since each session has bounds of its own to write.
func (e *Encoder) appendLocal(out []byte, t int64, inUTC []byte) []byte {
	at := time.Unix(0, t).In(e.zone)
	if _, offset := at.Zone(); offset == 0 || offset%60 != 0 { // RFC 3339 cannot write the seconds of an old local mean time.
		return append(out, inUTC...)
	}
	return at.AppendFormat(out, time.RFC3339Nano)
}

// appendOwner ends an id within a JSON string. Its parts are JSON already, so only two bytes need escaping.
func appendOwner(out []byte, r *engine.Result) []byte {
	for _, part := range [...]string{r.Key, r.Source} {
		if part != "" {
			out = append(out, '/')
		}
		for i := range len(part) {
			if part[i] == '"' || part[i] == '\\' {
				out = append(out, '\\')
			}
			out = append(out, part[i])
		}
	}
	return out
}
