package replay

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/extract/eventfile"
)

// Input is a file of events, in the order of their arrival.
type Input struct {
	io.Reader
	// Path is what @path gives.
	Path   string
	Format eventfile.Format
	// Metadata maps a name of metadata to the field that holds it.
	Metadata map[string]string
}

// Capture reads a file into an event log, which the caller must close.
func Capture(window *Window, input Input) (*EventLog, error) {
	settings := *window.Config
	settings.Read.UnarchiveLines = true
	if settings.PartitionsFrom != "" {
		settings.Read.Source = partitionMapping
	}
	messages := newMessageBuilder(&Window{&settings, window.topic}, input.Path, input.Metadata)
	format := input.Format
	if format != eventfile.CSV && strings.Contains(settings.Read.Timestamp.Text, "content()") {
		format = eventfile.Lines
	}
	file, err := eventfile.NewReader(input, eventfile.Options{Format: format})
	if err != nil {
		return nil, err
	}
	log, err := newEventLog(&settings)
	if err != nil {
		return nil, err
	}
	if err := log.capture(file, messages, &settings); err != nil {
		log.Close()
		return nil, err
	}
	return log, nil
}

// partitionMapping names a source as the Kafka input's partitions are named.
var partitionMapping = func() *config.Mapping {
	const text = `root = "%s/%d".format(@` + metaTopic + `.not_null().string(), @` + metaPartition + `.int64())`
	executor, err := bloblang.Parse(text)
	if err != nil {
		panic(err)
	}
	return &config.Mapping{Field: "watermark.partitions_from", Text: text, Executor: executor}
}()

// hopelessAfter is how many events may all be unreadable before we look for missing metadata,
// so that a forgotten --meta is not reported only at the end of a large file.
const hopelessAfter = 10_000

func (l *EventLog) capture(file *eventfile.Reader, messages *messageBuilder, settings *config.Config) error {
	var warnings warningList
	extractor := extract.New(settings, warnings.logger())
	var batch service.MessageBatch
	for {
		chunk, err := file.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		batch = messages.append(batch[:0], chunk)
		extractor.Each(batch, func(_ *service.Message, events []engine.Event) {
			for i := range events {
				l.add(&events[i])
			}
		})
		if err := l.endBlock(); err != nil {
			return err
		}
		if l.Events > hopelessAfter && l.unreadable == l.Events {
			if _, err := messages.missing(); err != nil {
				return err
			}
		}
	}
	if l.Events == 0 {
		l.Notes = append(l.Notes, "The file has no events.")
		return nil
	}
	extractor.Finish()
	notes, err := messages.missing()
	if err != nil {
		return err
	}
	if l.unreadable == l.Events {
		return l.AllRejected(Rejection{l.firstErrorLine, l.errors[l.firstErrorLine].Error()})
	}
	l.Notes = slices.Concat(l.Notes, notes, warnings.lines)
	return nil
}

// Rejection is an event that was refused, and why.
type Rejection struct {
	Line  int64  `json:"line"`
	Cause string `json:"cause"`
}

// AllRejected is the error for a file in which no event could be used.
func (l *EventLog) AllRejected(first Rejection) error {
	return fmt.Errorf("every event was rejected, %d in all. Line %d: %s", l.Events, first.Line, first.Cause)
}

// warningList keeps what a pipeline would log.
type warningList struct {
	mu    sync.Mutex
	lines []string
}

func (w *warningList) logger() *service.Logger {
	keep := func(_ []string, attribute slog.Attr) slog.Attr {
		if attribute.Key == slog.MessageKey {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.lines = append(w.lines, attribute.Value.String())
		}
		return attribute
	}
	return service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(io.Discard, &slog.HandlerOptions{Level: slog.LevelWarn, ReplaceAttr: keep})))
}
