package repartition

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/store/wire"
	"example.com/tidemark/windowing"
)

var errUnreadable = errors.New("it is damaged, or was written by a later release: run that release in every process")

// Reader turns the records of one key partition, one at a time, into calls of its engine.
type Reader struct {
	config *config.Config
	// inputTopics are read now. Old records of another must not make the watermark wait for it.
	inputTopics []string

	// The rest is the record that was last decoded.
	kind          byte
	events        []engine.Event
	values        []windowing.Value
	columns       []expr.Value
	statements    []engine.Statement
	senderStarted bool
}

// NewReader reads for a receiver with this config.
func NewReader(cfg *config.Config, inputTopics []string) *Reader {
	return &Reader{config: cfg, inputTopics: inputTopics}
}

// Decode borrows a record until its next call. It comes apart from Feed so that a bad
// record is found before the engine has changed, and outside the driver's lock.
func (r *Reader) Decode(value []byte) error {
	if len(value) == 0 {
		return errUnreadable
	}
	r.kind, r.events, r.values, r.columns, r.statements = value[0], r.events[:0], r.values[:0], r.columns[:0], r.statements[:0]
	in := wire.NewReader(value[1:])
	switch r.kind {
	case eventsKind:
		if err := r.decodeEvents(in); err != nil {
			return err
		}
	case statementsKind:
		r.senderStarted = in.Bool()
		for in.More() {
			if statement := (engine.Statement{Source: in.Bytes(), Watermark: in.Int(), Idle: in.Bool()}); r.isRead(statement.Source) {
				r.statements = append(r.statements, statement)
			}
		}
	case flushKind:
	default:
		in.Fail()
	}
	if in.Finish() != nil {
		return errUnreadable
	}
	return nil
}

func (r *Reader) isRead(source []byte) bool {
	topic, _ := splitSource(source)
	return slices.Contains(r.inputTopics, topic)
}

func (r *Reader) decodeEvents(in *wire.Reader) error {
	event := engine.Event{Source: in.Bytes()}
	topic, _ := splitSource(event.Source)
	table, known := r.config.Engine.TableOfTopic(topic)
	if !known {
		return fmt.Errorf("it has events of topic %q, which feeds none of the query's tables: put that table's 'topic' option back", topic)
	}
	event.Table = table
	sent := make([]string, in.Count())
	for i := range sent {
		sent[i] = string(in.Bytes())
	}
	wanted := valueNames(r.config, table)
	var places []int // It stays nil if the sender had our config.
	if !slices.Equal(sent, wanted) {
		for i, name := range wanted {
			places = append(places, slices.Index(sent, name))
			if places[i] < 0 && r.config.Query == nil {
				event.Lacks = append(event.Lacks, i)
			}
		}
	}

	for in.More() {
		event.Time += in.Int()
		event.Offset += in.Int()
		event.Line, event.Key, event.ID = in.Int(), in.Bytes(), in.Bytes()
		var isSound bool
		if r.config.Query != nil {
			first := len(r.columns)
			r.columns, isSound = expr.ReadStored(r.columns, expr.BorrowText(in.Bytes()).Text())
			isSound = isSound && len(r.columns)-first == len(sent)
			event.Columns = arrange(r.columns[first:], places, isSound)
		} else {
			first := len(r.values)
			var err error
			r.values, err = windowing.ReadValues(r.values, in.Bytes())
			isSound = err == nil && len(r.values)-first == len(sent)
			event.Values = arrange(r.values[first:], places, isSound)
		}
		if !isSound {
			in.Fail()
		}
		r.events = append(r.events, event)
	}
	return nil
}

// arrange puts values that were sent under another config in the order of ours.
func arrange[T any](sent []T, places []int, isSound bool) []T {
	if places == nil || !isSound {
		return sent
	}
	arranged := make([]T, len(places))
	for i, place := range places {
		if place >= 0 {
			arranged[i] = sent[place]
		}
	}
	return arranged
}

// Feed gives an engine the decoded record, without the events that it has had. They go through
// apply, which must call Engine.Apply. If one starts a firing that is cut into pieces, Feed stops
// there and returns how many the engine has now had. It returns zero once the record is done.
func (r *Reader) Feed(e *engine.Engine, had int, apply func(*engine.Event)) (stoppedAfter int) {
	switch r.kind {
	case eventsKind:
		return r.feedEvents(e, had, apply)
	case statementsKind:
		if r.senderStarted {
			awaitIdle(e)
		}
		e.Hear(r.statements)
	case flushKind:
		e.Flush()
	}
	return 0
}

func (r *Reader) feedEvents(e *engine.Engine, had int, apply func(*engine.Event)) (stoppedAfter int) {
	if len(r.events) > 0 && r.isRead(r.events[0].Source) {
		e.Await(r.events[0].Source) // A sender that has events is not idle, whatever it said last.
	}
	for i := had; i < len(r.events); i++ {
		if i > had && e.Busy() {
			return i
		}
		if i%engine.PrefetchEvents == 0 {
			e.Prefetch(r.events[i:min(i+engine.PrefetchEvents, len(r.events))])
		}
		apply(&r.events[i])
	}
	return 0
}

// awaitIdle starts idleness afresh, as the restart of a single process does. A partition that was idle when the
// job stopped may have a backlog by now, and the first sender to start would leave it behind.
func awaitIdle(e *engine.Engine) {
	for _, source := range slices.Collect(e.Sources()) {
		if source.Idle {
			e.Await([]byte(source.Name))
		}
	}
}

// splitSource takes a name such as "orders/2", with its quotes.
func splitSource(source []byte) (topic string, partition int) {
	topic, number, _ := strings.Cut(strings.Trim(string(source), `"`), "/")
	partition, _ = strconv.Atoi(number) // Only a message would show a damaged one.
	return topic, partition
}

// StandIn is the message for an event that a receiver finds late, or must reject. The
// event's own bytes were not sent, so it says where in the input they are.
func StandIn(event *engine.Event) *service.Message {
	position := struct {
		Topic     string `json:"kafka_topic"`
		Partition int    `json:"kafka_partition"`
		Offset    int64  `json:"kafka_offset"`
		Line      int64  `json:"line_number,omitempty"`
	}{Offset: event.Offset, Line: event.Line}
	position.Topic, position.Partition = splitSource(event.Source)
	body, _ := json.Marshal(position) // Strings and numbers cannot fail.
	message := service.NewMessage(body)
	message.MetaSetMut("kafka_topic", position.Topic)
	message.MetaSetMut("kafka_partition", position.Partition)
	message.MetaSetMut("kafka_offset", int(position.Offset))
	return message
}
