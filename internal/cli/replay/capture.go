package replay

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/extract/eventfile"
)

// File is a file of events, in the order of their arrival.
type File interface {
	io.ReadCloser
	// Name is what @path gives.
	Name() string
}

// Input is files that are read one after another, and how to read them.
type Input struct {
	Files   []File
	Options eventfile.Options
	// Metadata maps a name of metadata to the field that holds it.
	Metadata map[string]string
	// Preprocess runs the processors that stand before the window.
	Preprocess bool
}

// Capture reads files into an event log, which the caller must close.
func Capture(window *Window, input Input) (*EventLog, error) {
	settings := *window.Config
	settings.Read.UnarchiveLines = true
	if settings.PartitionsFrom != "" {
		settings.Read.Source = partitionMapping
	}
	reader, err := newMessageReader(window, &settings.Read, input)
	if err != nil {
		return nil, err
	}
	log, err := newEventLog(&settings)
	if err != nil {
		return nil, err
	}
	if err := log.capture(reader, &settings); err != nil {
		log.Close()
		if warning := window.upstream.skipped(); warning != "" && !input.Preprocess {
			return nil, fmt.Errorf("%w. %s", err, warning)
		}
		return nil, err
	}
	if warning := window.upstream.skipped(); warning != "" && !input.Preprocess {
		log.Warnings = append(log.Warnings, warning)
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

func (l *EventLog) capture(reader *messageReader, settings *config.Config) error {
	var warnings warningList
	extractor := extract.New(settings, warnings.logger())
	defer reader.close()
	messages := reader.builder
	for {
		batch, err := reader.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		l.open.file = reader.fileName()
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
		return l.AllRejected(l.firstUnreadable)
	}
	l.Notes = slices.Concat(l.Notes, reader.notes, notes, warnings.lines)
	return nil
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
