package eventfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

var errLongValue = errors.New("one value is over the limit of 64 MiB: if it holds the array of events, set path")

// jsonReader gives each element of an array, or each value in a row of them, as a line.
// It holds one value at a time, and copies its text, so numbers stay exact.
type jsonReader struct {
	source  jsonSource
	decoder *jsontext.Decoder
	path    string
	// position is that of the latest value.
	position       int64
	inArray, ended bool
	// failure follows the chunk that was given last.
	failure *Chunk
}

func newJSONReader(text *bufio.Reader, path string) *jsonReader {
	r := &jsonReader{source: jsonSource{text: text}, path: path}
	r.startDecoder()
	return r
}

// startDecoder accepts what a JSON line may hold.
func (r *jsonReader) startDecoder() {
	r.decoder = jsontext.NewDecoder(&r.source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

func (r *jsonReader) next() (Chunk, error) {
	chunk := Chunk{FirstLine: r.position + 1}
	for r.failure == nil && !r.ended && len(chunk.Text) < ChunkBytes && (len(chunk.Text) == 0 || r.hasMoreAtHand()) {
		value, err := r.readValue()
		r.position++
		switch {
		case isEnd(err):
			r.ended = true
		case err != nil:
			r.failure = r.reject(err)
		case bytes.ContainsAny(value, "\r\n"):
			value = value.Clone()
			_ = value.Compact() // The decoder has checked it.
			fallthrough
		default:
			chunk.Text = append(append(chunk.Text, value...), '\n')
		}
	}
	if len(chunk.Text) > 0 {
		return chunk, nil
	}
	if failure := r.failure; failure != nil {
		r.failure = nil
		return *failure, nil
	}
	return Chunk{}, io.EOF
}

func (r *jsonReader) hasMoreAtHand() bool {
	return r.source.text.Buffered() > 0 || bytes.IndexByte(r.decoder.UnreadBuffer(), '}') >= 0
}

func (r *jsonReader) readValue() (jsontext.Value, error) {
	for {
		r.source.sinceToken = 0
		if r.inArray && r.decoder.PeekKind() != ']' {
			return r.decoder.ReadValue()
		}
		r.inArray = false
		if err := r.skipTo(0); err != nil {
			return nil, err
		}
		if err := r.descend(r.path); err != nil {
			return nil, err
		}
		if r.decoder.PeekKind() != '[' {
			return r.decoder.ReadValue()
		}
		_, _ = r.decoder.ReadToken() // It has been peeked at.
		r.inArray = true
	}
}

// skipTo reads on to a depth, a token at a time, so that what it skips may be of any size.
func (r *jsonReader) skipTo(depth int) error {
	for r.decoder.StackDepth() > depth {
		r.source.sinceToken = 0
		if _, err := r.decoder.ReadToken(); err != nil {
			return err
		}
	}
	return nil
}

// missingPathError lists the names that stood where the path's next one was looked for.
type missingPathError struct{ names []string }

func (e *missingPathError) Error() string {
	return fmt.Sprintf("the fields there are %.200q", strings.Join(e.names, ", "))
}

// descend reads up to the value at a path. A name may have dots of its own, and a number picks an element.
func (r *jsonReader) descend(path string) error {
	if path == "" {
		return nil
	}
	opening, err := r.decoder.ReadToken()
	if err != nil {
		return err
	}
	kind, depth := opening.Kind(), r.decoder.StackDepth()
	var missing missingPathError
	for index := 0; (kind == '{' || kind == '[') && r.decoder.PeekKind() != '}' && r.decoder.PeekKind() != ']'; index++ {
		name := strconv.Itoa(index)
		if kind == '{' {
			token, err := r.decoder.ReadToken()
			if err != nil {
				return err
			}
			name = token.String()
		}
		if name == path {
			return nil
		}
		if rest, leadsOn := strings.CutPrefix(path, name+"."); leadsOn {
			return r.descend(rest)
		}
		if index < 20 {
			missing.names = append(missing.names, name)
		}
		if _, err := r.decoder.ReadToken(); err != nil {
			return err
		}
		if err := r.skipTo(depth); err != nil {
			return err
		}
	}
	return &missing
}

// reject goes on after a broken value in a row of them. Within a document, nothing tells where the next event starts.
func (r *jsonReader) reject(err error) *Chunk {
	unread := bytes.TrimLeft(r.decoder.UnreadBuffer(), " \t\r\n")
	failure := &Error{}
	var missing *missingPathError
	var syntax *jsontext.SyntacticError
	isBroken := errors.As(err, &syntax) && r.source.err == nil
	switch {
	case errors.As(err, &missing):
		failure.Cause = fmt.Errorf("path: the document has no %q: %w", r.path, err)
	case isBroken && r.decoder.StackDepth() == 0:
		failure.Cause = fmt.Errorf("the value is not JSON: %w", syntax.Err)
		unread = r.source.skipToObject(unread)
		r.startDecoder()
	case isBroken:
		failure.Cause = fmt.Errorf("the JSON is broken at byte %d, so it could not be read from value %d on: %w", syntax.ByteOffset+1, r.position, syntax.Err)
		failure.EndsFile = true
	default:
		failure.Cause = fmt.Errorf("could not read the file from value %d on: %w", r.position, cmp.Or(r.source.err, err))
		failure.EndsFile = true
	}
	r.ended = failure.EndsFile
	// The text says that it is not whole, so that clearing the error cannot make it an event.
	text := append(oneLine(unread[:min(len(unread), excerptBytes)]), "... (not read)"...)
	return &Chunk{Text: text, FirstLine: r.position, Err: failure}
}

// jsonSource feeds the decoder. It bounds the size of a value, and can take back what the decoder has not used.
type jsonSource struct {
	takenBack  []byte
	text       *bufio.Reader
	sinceToken int
	// err is why the source failed.
	err error
}

func (s *jsonSource) Read(out []byte) (int, error) {
	if len(s.takenBack) > 0 {
		n := copy(out, s.takenBack)
		s.takenBack = s.takenBack[n:]
		return n, nil
	}
	if s.sinceToken > MaxLineBytes {
		s.err = errLongValue
		return 0, s.err
	}
	n, err := s.text.Read(out)
	s.sinceToken += n
	if err != nil && !isEnd(err) {
		s.err = err
	}
	return n, err
}

// skipToObject takes back unread, and skips to the next line that starts with a brace. It gives the start of what it skipped.
func (s *jsonSource) skipToObject(unread []byte) (skipped []byte) {
	s.takenBack = slices.Concat(unread, s.takenBack)
	var c [1]byte
	for previous := byte(0); ; previous = c[0] {
		s.sinceToken = 0
		if _, err := io.ReadFull(s, c[:]); err != nil {
			return skipped
		}
		if previous == '\n' && c[0] == '{' {
			s.takenBack = slices.Concat(c[:], s.takenBack)
			return skipped
		}
		if len(skipped) < excerptBytes {
			skipped = append(skipped, c[0])
		}
	}
}
