package plugin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/extract"
)

const (
	defaultChunkBytes = 256 << 10
	// longestWholeLine is the most that limits.max_event_bytes can be.
	longestWholeLine = config.MaxEventBytesCap
	// keptOfCutLine is enough to recognise a line by.
	keptOfCutLine = 1 << 10
)

func lineChunksSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Summary("Reads many whole lines into each message, for an `event_window` with `unarchive: lines`.").
		Description("Benthos spends far longer on a message than a window spends on an event, so large messages are much faster. " +
			"The metadata `line_number` is that of a message's first line, counting from 1 in each file. " +
			"A complete line is never held back to fill a message.\n\n" +
			"A line over 64 MiB, the most that `limits.max_event_bytes` can be, becomes a message of its own that holds only its start. " +
			"That message is flagged with an error and has the line's size in the metadata `line_cut_from`. " +
			"An `event_window` rejects it, and the file goes on.").
		Field(service.NewIntField("size").
			Description("How many bytes to read at a time. A message is larger only when one line is.").
			Default(defaultChunkBytes).
			LintRule(fmt.Sprintf(`root = if this < 1 || this > %d { "size is in bytes, from 1 to %[1]d" }`, longestWholeLine)).
			Advanced())
}

func init() {
	service.MustRegisterBatchScannerCreator("line_chunks", lineChunksSpec(),
		func(conf *service.ParsedConfig, _ *service.Resources) (service.BatchScannerCreator, error) {
			size, err := conf.FieldInt("size")
			if err == nil && (size < 1 || size > longestWholeLine) {
				err = fmt.Errorf("size is in bytes, from 1 to %d", longestWholeLine)
			}
			return lineChunks{size: size, longestLine: longestWholeLine}, err
		})
}

type lineChunks struct {
	size, longestLine int
}

func (c lineChunks) Create(source io.ReadCloser, ack service.AckFunc, _ *service.ScannerSourceDetails) (service.BatchScanner, error) {
	return service.AutoAggregateBatchScannerAcks(&lineChunkScanner{lineChunks: c, source: source, nextLine: 1}, ack), nil
}

func (lineChunks) Close(context.Context) error { return nil }

type lineChunkScanner struct {
	lineChunks
	source   io.ReadCloser
	nextLine int64
	// err ends the source, once what came before it has been handed out.
	err         error
	failureTold bool

	// buffer holds what is read and not handed out. Messages own the bytes before it,
	// which are never written again: a cache may hold them long after they are acknowledged.
	buffer []byte
	// searched is how much of buffer is known to have no line end.
	searched int
	// head is the start of a line that has outgrown buffer, and headBytes its size before any cut.
	head      [][]byte
	headBytes int64
}

func (s *lineChunkScanner) NextBatch(context.Context) (service.MessageBatch, error) {
	for {
		fresh := s.buffer[s.searched:]
		end := bytes.LastIndexByte(fresh, '\n')
		switch {
		case end >= 0 && s.headBytes > 0:
			return s.emit(s.searched + bytes.IndexByte(fresh, '\n') + 1), nil
		case end >= 0:
			return s.emit(s.searched + end + 1), nil
		case s.err == nil:
			s.searched = len(s.buffer)
			s.read()
		case s.err == io.EOF && (len(s.buffer) > 0 || s.headBytes > 0): //nolint:errorlint // A wrapped EOF is a failure.
			return s.emit(len(s.buffer)), nil
		case s.err != io.EOF && !s.failureTold && !errors.Is(s.err, fs.ErrClosed) && !errors.Is(s.err, io.ErrClosedPipe): //nolint:errorlint // As above.
			s.failureTold = true
			return service.MessageBatch{s.failureMessage()}, nil
		default:
			return nil, s.err
		}
	}
}

// read asks the source once, so it waits for no more than the source has.
func (s *lineChunkScanner) read() {
	if len(s.buffer) == cap(s.buffer) {
		s.makeRoom()
	}
	var n int
	n, s.err = s.source.Read(s.buffer[len(s.buffer):cap(s.buffer)])
	s.buffer = s.buffer[:len(s.buffer)+n]
}

func (s *lineChunkScanner) makeRoom() {
	if len(s.buffer) <= s.size/2 {
		s.buffer = append(make([]byte, 0, s.size), s.buffer...)
		return
	}
	s.headBytes += int64(len(s.buffer))
	s.head = append(s.head, s.buffer)
	s.searched = 0
	if !s.isTooLong(s.headBytes) {
		s.buffer = make([]byte, 0, s.size)
		return
	}
	s.head = [][]byte{s.startOfHead()}
	s.buffer = s.buffer[:0]
}

// isTooLong allows for a line end, which does not count towards an event's size.
func (s *lineChunkScanner) isTooLong(size int64) bool {
	return size > int64(s.longestLine+len("\r\n"))
}

func (s *lineChunkScanner) startOfHead() []byte {
	start := make([]byte, 0, keptOfCutLine)
	for _, block := range s.head {
		start = append(start, block[:min(len(block), cap(start)-len(start))]...)
	}
	return start
}

// emit hands out head and the first bytes of buffer.
func (s *lineChunkScanner) emit(end int) service.MessageBatch {
	text := slices.Clip(s.buffer[:end])
	s.buffer, s.searched = s.buffer[end:], 0
	firstLine := s.nextLine
	s.nextLine += int64(bytes.Count(text, []byte{'\n'}))

	message := service.NewMessage(text)
	if s.headBytes > 0 {
		s.head = append(s.head, text)
		if size := s.headBytes + int64(end); s.isTooLong(size) {
			message = cutLineMessage(s.startOfHead(), size-int64(s.nextLine-firstLine))
		} else {
			message.SetBytes(slices.Concat(s.head...))
		}
		s.head, s.headBytes = nil, 0
	}
	message.MetaSetMut(extract.MetaLineNumber, firstLine)
	return service.MessageBatch{message}
}

// failureMessage puts the unread rest of a file in the ledger, where Benthos would only log it.
func (s *lineChunkScanner) failureMessage() *service.Message {
	s.head = append(s.head, s.buffer)
	message := service.NewMessage(append(s.startOfHead(), "... (cut by a failed read)"...))
	message.MetaSetMut(extract.MetaLineNumber, s.nextLine)
	message.SetError(fmt.Errorf("line_chunks could not read the file from line %d on: %w", s.nextLine, s.err))
	return message
}

// cutLineMessage says in its text, its metadata and its error that it is not a
// whole line, so that losing one of them cannot make it an event.
func cutLineMessage(start []byte, size int64) *service.Message {
	message := service.NewMessage(fmt.Appendf(bytes.TrimRight(start, "\r\n"), "... (cut from %d bytes)", size))
	message.MetaSetMut(extract.MetaCutLine, size)
	message.SetError(fmt.Errorf("line_chunks kept only the start of a line of %d bytes", size))
	return message
}

func (s *lineChunkScanner) Close(context.Context) error { return s.source.Close() }
