package plugin

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/extract/eventfile"
)

// chunkScanners makes a scanner for each file, from the function that opens its reader.
type chunkScanners func(source io.Reader, name string) (*eventfile.Reader, error)

func (open chunkScanners) Create(source io.ReadCloser, ack service.AckFunc, details *service.ScannerSourceDetails) (service.BatchScanner, error) {
	scanner := &chunkScanner{open: open, source: source}
	if details != nil {
		scanner.name = details.Name()
	}
	return service.AutoAggregateBatchScannerAcks(scanner, ack), nil
}

func (chunkScanners) Close(context.Context) error { return nil }

// chunkScanner gives each chunk of a file as a message.
type chunkScanner struct {
	open   chunkScanners
	source io.ReadCloser
	name   string
	// reader is opened at the first batch, since that reads the source, and stdin creates its scanner at launch.
	reader *eventfile.Reader
	// unfinished is why the rest of the file was not read.
	unfinished error
}

func (s *chunkScanner) NextBatch(context.Context) (service.MessageBatch, error) {
	if err := s.unfinished; err != nil {
		// The error keeps delete_on_finish from deleting the file. It is given only once,
		// since the stdin input reads again after an error and would never end.
		s.unfinished = nil
		return nil, err
	}
	if s.reader == nil {
		reader, err := s.open(s.source, s.name)
		if err != nil {
			return nil, err
		}
		s.reader = reader
	}
	chunk, err := s.reader.Next()
	if err != nil {
		return nil, err
	}
	if chunk.Err != nil && chunk.Err.EndsFile {
		if errors.Is(chunk.Err, fs.ErrClosed) || errors.Is(chunk.Err, io.ErrClosedPipe) { // We are stopping, and no event is at fault.
			return nil, chunk.Err
		}
		s.unfinished = chunk.Err
	}
	return service.MessageBatch{extract.ChunkMessage(chunk)}, nil
}

func (s *chunkScanner) Close(context.Context) error { return s.source.Close() }
