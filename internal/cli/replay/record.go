package replay

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"regexp"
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

// Record reads a file onto a tape, which the caller must close.
func Record(window *Window, input Input) (*Tape, error) {
	settings := *window.Config
	settings.Read.UnarchiveLines = true
	if settings.PartitionsFrom != "" {
		settings.Read.Source = partitionMapping
	}
	messenger := newMessenger(&Window{&settings, window.topic}, input.Path, input.Metadata)
	format := input.Format
	if format != eventfile.CSV && strings.Contains(settings.Read.Timestamp.Text, "content()") {
		format = eventfile.Lines
	}
	file, err := eventfile.NewReader(input, eventfile.Options{Format: format, Wanted: namesIn(&settings.Read, messenger)})
	if err != nil {
		return nil, err
	}
	tape, err := newTape(&settings)
	if err != nil {
		return nil, err
	}
	if err := tape.record(file, messenger, &settings); err != nil {
		tape.Close()
		return nil, err
	}
	return tape, nil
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

var fieldName = regexp.MustCompile(`"([^"\n]+)"|(\w+)`)

// namesIn reports the words of the mappings, any of which may be a column.
func namesIn(read *config.Read, messenger *messenger) func(string) bool {
	names := map[string]bool{}
	for _, mapping := range mappingsOf(read) {
		for _, match := range fieldName.FindAllStringSubmatch(mapping.Text, -1) {
			names[match[1]+match[2]] = true
		}
	}
	for _, n := range messenger.needs {
		names[n.field] = true
	}
	return func(name string) bool { return names[name] && name != "this" && name != "root" }
}

var arrayOfObjects = regexp.MustCompile(`^\s*\[\s*\{`)

// hopelessAfter is how many events may all be unreadable before we look for missing metadata.
const hopelessAfter = 10_000

func (t *Tape) record(file *eventfile.Reader, messenger *messenger, settings *config.Config) error {
	var warnings warningList
	extractor := extract.New(settings, warnings.logger())
	var batch service.MessageBatch
	isArray := false
	for {
		chunk, err := file.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if t.Events == 0 && arrayOfObjects.Match(chunk.Text[:min(len(chunk.Text), 100)]) {
			isArray = true
		}
		batch = messenger.append(batch[:0], chunk)
		extractor.Each(batch, func(_ *service.Message, events []engine.Event) {
			for i := range events {
				t.add(&events[i])
			}
		})
		if err := t.endBlock(); err != nil {
			return err
		}
		if t.Events > hopelessAfter && t.unreadable == t.Events {
			if _, err := messenger.missing(); err != nil {
				return err
			}
		}
	}
	if t.Events == 0 {
		t.Notes = append(t.Notes, "The file has no events.")
		return nil
	}
	if isArray && t.unreadable == t.Events {
		return errors.New("it is a JSON array: give one event to a line, for example with jq -c '.[]'")
	}
	extractor.Finish()
	notes, err := messenger.missing()
	if err != nil {
		return err
	}
	if t.unreadable == t.Events {
		return t.AllRejected(Rejection{t.firstErrorLine, t.errors[t.firstErrorLine].Error()})
	}
	t.Notes = slices.Concat(t.Notes, notes, warnings.lines)
	return nil
}

// Rejection is an event that was refused, and why.
type Rejection struct {
	Line  int64  `json:"line"`
	Cause string `json:"cause"`
}

// AllRejected is the error for a file in which no event could be used.
func (t *Tape) AllRejected(first Rejection) error {
	return fmt.Errorf("every event was rejected, %d in all. Line %d: %s", t.Events, first.Line, first.Cause)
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
