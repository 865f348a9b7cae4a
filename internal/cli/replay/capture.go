package replay

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
)

// Capture reads the inputs into an event log, which the caller must close.
func Capture(job *Job, inputs ...Input) (*EventLog, error) {
	log, err := newEventLog(job.Config)
	if err != nil {
		return nil, err
	}
	if warning := job.upstream.skipped(); warning != "" && !inputs[0].Preprocess {
		log.Warnings = append(log.Warnings, warning)
	}
	notes, err := job.Read(inputs, recorder{log})
	if err == nil && log.Events > 0 && log.unreadable == log.Events {
		err = log.AllRejected(log.firstUnreadable)
	}
	if err != nil {
		log.Close()
		for _, warning := range log.Warnings {
			err = fmt.Errorf("%w. %s", err, warning)
		}
		return nil, err
	}
	if log.Events == 0 {
		log.Notes = append(log.Notes, "The file has no events.")
	}
	log.Notes = append(log.Notes, notes...)
	return log, nil
}

// recorder is the Receiver that fills an event log.
type recorder struct{ log *EventLog }

func (r recorder) Events(file string, events []engine.Event) {
	r.log.open.file = file
	for i := range events {
		r.log.add(&events[i])
	}
}

func (r recorder) EndChunk(bool) error { return r.log.endBlock() }

func (r recorder) EndTable(table int) {
	r.log.open.endedTables = append(r.log.open.endedTables, table)
}

// OfTable copies the rows of one table into an event log of their own, which the caller must close.
// In its replays the other tables are empty.
func (l *EventLog) OfTable(table int) (*EventLog, error) {
	own, err := newEventLog(&config.Config{Query: l.Query, Engine: l.Settings})
	if err != nil {
		return nil, err
	}
	own.Settings, own.Notes, own.HasArrival, own.AwaitsSources = l.Settings, nil, l.HasArrival, l.AwaitsSources
	own.Settings.Watermark.Delay = l.Settings.Tables[table].Delay
	for other := range l.Settings.Tables {
		if other != table {
			own.open.endedTables = append(own.open.endedTables, other)
		}
	}
	r := blockReader{log: l}
	for _, b := range l.blocks {
		own.open.file = b.file
		_, err := r.read(b, func(event *Event) bool {
			if event.Table == table && !event.Unread {
				own.add(&event.Event)
			}
			return true
		})
		if err := errors.Join(err, own.endBlock()); err != nil {
			own.Close()
			return nil, err
		}
	}
	return own, nil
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
