package eventfile

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"
)

// NewLineReader cuts a source into chunks of whole lines, and changes no byte. It reads size bytes at a time.
func NewLineReader(source io.Reader, size int) *Reader {
	return &Reader{Lines, (&lineReader{source: source, size: size, longestLine: MaxLineBytes, nextLine: 1}).next}
}

type lineReader struct {
	source            io.Reader
	size, longestLine int
	nextLine          int64
	// err ends the source, once what came before it has been handed out.
	err error

	// buffer holds what is read and not handed out. Chunks own the bytes before it, which
	// are not written again unless they are released: a cache may hold them for a long time.
	buffer []byte
	// released has the blocks of such chunks.
	released sync.Pool
	// searched is how much of buffer is known to have no line end.
	searched int
	// head is the start of a line that has outgrown buffer, and headBytes its size before any cut.
	head      [][]byte
	headBytes int64
}

func (r *lineReader) next() (Chunk, error) {
	for {
		fresh := r.buffer[r.searched:]
		end := bytes.LastIndexByte(fresh, '\n')
		switch {
		case end >= 0 && r.headBytes > 0:
			return r.take(r.searched + bytes.IndexByte(fresh, '\n') + 1), nil
		case end >= 0:
			return r.take(r.searched + end + 1), nil
		case r.err == nil:
			r.searched = len(r.buffer)
			r.read()
		case !isEnd(r.err):
			return r.failure(), nil
		case len(r.buffer) > 0 || r.headBytes > 0:
			return r.take(len(r.buffer)), nil
		default:
			return Chunk{}, io.EOF
		}
	}
}

// read asks the source once, so it waits for no more than the source has.
func (r *lineReader) read() {
	if len(r.buffer) == cap(r.buffer) {
		r.makeRoom()
	}
	var n int
	n, r.err = r.source.Read(r.buffer[len(r.buffer):cap(r.buffer)])
	r.buffer = r.buffer[:len(r.buffer)+n]
}

func (r *lineReader) makeRoom() {
	if len(r.buffer) <= r.size/2 {
		r.moveToNewBlock()
		return
	}
	r.headBytes += int64(len(r.buffer))
	r.head = append(r.head, r.buffer)
	r.searched = 0
	if !r.isTooLong(r.headBytes) {
		r.buffer = make([]byte, 0, r.size)
		return
	}
	r.head = [][]byte{r.startOfHead()}
	r.buffer = r.buffer[:0]
}

func (r *lineReader) moveToNewBlock() {
	if block, found := r.released.Get().(*[]byte); found {
		r.buffer = append(*block, r.buffer...)
	} else {
		r.buffer = append(make([]byte, 0, r.size), r.buffer...)
	}
}

// isTooLong allows for a line end, which does not count towards an event's size.
func (r *lineReader) isTooLong(size int64) bool {
	return size > int64(r.longestLine+len("\r\n"))
}

func (r *lineReader) startOfHead() []byte {
	start := make([]byte, 0, excerptBytes)
	for _, block := range r.head {
		start = append(start, block[:min(len(block), cap(start)-len(start))]...)
	}
	return start
}

// take hands out head and the first bytes of buffer.
func (r *lineReader) take(end int) Chunk {
	chunk := Chunk{Text: slices.Clip(r.buffer[:end]), FirstLine: r.nextLine}
	block := r.buffer
	r.buffer, r.searched = r.buffer[end:], 0
	r.nextLine += int64(bytes.Count(chunk.Text, newline))
	if r.headBytes == 0 {
		if len(block) == r.size && len(r.buffer) <= r.size/2 { // No other chunk lies in this block.
			r.moveToNewBlock()
			chunk.release = sync.OnceFunc(func() { r.released.Put(new(block[:0])) })
		}
		return chunk
	}
	r.head = append(r.head, chunk.Text)
	if size := r.headBytes + int64(end); r.isTooLong(size) {
		size -= r.nextLine - chunk.FirstLine
		// The text says that it is cut too, so that clearing the error cannot make it an event.
		chunk.Text = fmt.Appendf(oneLine(r.startOfHead()), "... (cut from %d bytes)", size)
		chunk.Err = &Error{Cause: fmt.Errorf("only the start of a line of %d bytes was kept", size), CutFrom: size}
	} else {
		chunk.Text = slices.Concat(r.head...)
	}
	r.head, r.headBytes = nil, 0
	return chunk
}

// failure puts the unread rest of a file in the ledger, and ends the file.
func (r *lineReader) failure() Chunk {
	r.head = append(r.head, r.buffer)
	chunk := Chunk{
		Text: append(r.startOfHead(), "... (cut by a failed read)"...), FirstLine: r.nextLine,
		Err: &Error{Cause: fmt.Errorf("could not read the file from line %d on: %w", r.nextLine, r.err), EndsFile: true},
	}
	r.err, r.buffer, r.searched, r.head, r.headBytes = io.EOF, nil, 0, nil, 0
	return chunk
}
