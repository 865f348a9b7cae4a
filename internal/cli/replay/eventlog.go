package replay

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql"
	"example.com/tidemark/internal/store/wire"
	"example.com/tidemark/windowing"
)

// maxErrors is how many unreadable events keep their own cause.
const maxErrors = 1000

var errUnreadable = errors.New("it could not be read")

// EventLog holds events as the mappings have read them, in a temporary file. Once
// captured, it may be played by several goroutines at once.
type EventLog struct {
	// Settings are the config's, less what cannot follow a file.
	Settings engine.Config
	// Query is nil for an event_window.
	Query *sql.Query
	// Events counts every event, unreadable ones too.
	Events int64
	// Sources is in the order of first appearance. With no source mapping, the one name is empty.
	Sources []Source
	// Earliest and Latest bound the stamps and the arrivals.
	Earliest, Latest   int64
	HasKey, HasArrival bool
	// KeyMapping is the text of key_mapping, and StampZone the zone of stamps that give none.
	KeyMapping string
	StampZone  *time.Location
	// AwaitsSources is set when the sources are partitions, which are all waited for from the start.
	AwaitsSources bool
	// Notes say where a replay differs from a live run, and what a run would warn of.
	Notes []string
	// Warnings say why every number may be wrong.
	Warnings []string

	file        *os.File
	blocks      []block
	sourceIndex map[string]int

	unreadable      int64
	firstUnreadable Rejection
	// errors holds the causes by the index of their event.
	errors map[int64]error

	// These belong to the block that is being captured.
	open           block
	buffer, values []byte
	previous       cursor
}

// Source is one source of an event log.
type Source struct {
	// Name is canonical JSON.
	Name   []byte
	Events int
}

// block is a run of events that can be decoded alone.
type block struct {
	offset           int64
	size, events     int
	earliest, latest int64
	// endedTables had their last row before this block.
	endedTables []int
	file        string
}

// cursor holds the fields that are stored as their distance from the previous event's.
type cursor struct{ line, time, arrival int64 }

// The parts that a stored event has.
const (
	hasError = 1 << iota
	hasOffset
	hasID
	hasDeclared
	sharesOffset
	isFiltered
	isUnread
	// The index of the event's table stands above these bits.
	tableUnit
)

func newEventLog(settings *config.Config) (*EventLog, error) {
	file, err := os.CreateTemp("", "tidemark-events-")
	if err != nil {
		return nil, fmt.Errorf("no room for a temporary copy of the events (set TMPDIR): %w", err)
	}
	// Removed while open, where the system allows it, so that a killed process leaves no copy of the events behind.
	_ = os.Remove(file.Name())
	l := &EventLog{
		Settings: settings.Engine, Query: settings.Query, HasKey: settings.Read.Key != nil, HasArrival: settings.Read.Arrival != nil,
		Earliest: math.MaxInt64, Latest: math.MinInt64,
		AwaitsSources: settings.PartitionsFrom != "", file: file, sourceIndex: map[string]int{}, errors: map[int64]error{},
		open: block{earliest: math.MaxInt64, latest: math.MinInt64},
	}
	l.StampZone = settings.Read.TimestampZone
	if l.HasKey {
		l.KeyMapping = settings.Read.Key.Text
	}
	l.disableClockSettings()
	return l, nil
}

// Close removes the temporary file.
func (l *EventLog) Close() {
	_ = l.file.Close()
	_ = os.Remove(l.file.Name())
}

func bitIf(bit int64, set bool) int64 {
	if set {
		return bit
	}
	return 0
}

func (l *EventLog) add(e *engine.Event) {
	l.Events++
	l.open.events++
	parts := bitIf(hasError, e.Err != nil) | bitIf(hasOffset, e.HasOffset) | bitIf(hasID, len(e.ID) > 0) |
		bitIf(hasDeclared, e.HasDeclared) | bitIf(sharesOffset, e.SharesOffset) | bitIf(isFiltered, e.Filtered) | bitIf(isUnread, e.Unread) | int64(e.Table)*tableUnit
	l.buffer, l.previous.line = wire.AppendInts(l.buffer, parts, e.Line-l.previous.line), e.Line
	if e.HasOffset {
		l.buffer = wire.AppendBytes(wire.AppendInts(l.buffer, e.Offset), e.Partition)
	}
	if e.Err != nil {
		l.unreadable++
		if l.unreadable == 1 {
			l.firstUnreadable = Rejection{Place{l.open.file, e.Line}, e.Err.Error()}
		}
		if len(l.errors) < maxErrors {
			l.errors[l.Events-1] = e.Err
		}
		return
	}

	l.buffer, l.previous.time = wire.AppendInts(l.buffer, e.Time-l.previous.time, int64(l.indexOf(e.Source))), e.Time
	if l.Query == nil || !e.Unread && !l.Settings.Tables[e.Table].Untimed {
		l.open.earliest, l.open.latest = min(l.open.earliest, e.Time), max(l.open.latest, e.Time)
		l.Earliest, l.Latest = min(l.Earliest, e.Time), max(l.Latest, e.Time)
	}
	if l.HasArrival {
		l.buffer, l.previous.arrival = wire.AppendInts(l.buffer, e.Arrival-l.previous.arrival), e.Arrival
		l.Earliest, l.Latest = min(l.Earliest, e.Arrival), max(l.Latest, e.Arrival)
	}
	if e.HasDeclared {
		l.buffer = wire.AppendInts(l.buffer, e.Declared)
	}
	if len(e.ID) > 0 {
		l.buffer = wire.AppendBytes(l.buffer, e.ID)
	}
	if l.Query != nil {
		l.values = expr.AppendStored(l.values[:0], e.Columns)
	} else {
		l.values = windowing.AppendValues(l.values[:0], e.Values)
	}
	l.buffer = wire.AppendBytes(wire.AppendBytes(l.buffer, e.Key), l.values)
}

func (l *EventLog) indexOf(source []byte) int {
	i, known := 0, len(source) == 0 && len(l.Sources) > 0
	if !known {
		i, known = l.sourceIndex[string(source)]
	}
	if !known {
		i = len(l.Sources)
		l.sourceIndex[string(source)], l.Sources = i, append(l.Sources, Source{Name: slices.Clone(source)})
	}
	l.Sources[i].Events++
	return i
}

func (l *EventLog) endBlock() error {
	if _, err := l.file.Write(l.buffer); err != nil {
		return fmt.Errorf("no room for a temporary copy of the events (set TMPDIR): %w", err)
	}
	l.open.size = len(l.buffer)
	l.blocks = append(l.blocks, l.open)
	l.open, l.previous = block{offset: l.open.offset + int64(l.open.size), earliest: math.MaxInt64, latest: math.MinInt64}, cursor{}
	l.buffer = l.buffer[:0]
	return nil
}

// Event is one event of an event log. It is borrowed for the call.
type Event struct {
	engine.Event
	// Index counts the event log's events from 0. SourceIndex is a place in EventLog.Sources, unless Err is set.
	Index       int64
	SourceIndex int

	file   string
	values []byte
}

// Place is where the event stands.
func (e *Event) Place() Place { return Place{e.file, e.Line} }

// blockReader reads blocks in order.
type blockReader struct {
	log    *EventLog
	buffer []byte
	event  Event
}

// read stops early, and reports false, if visit does.
func (r *blockReader) read(b block, visit func(*Event) bool) (bool, error) {
	l, e := r.log, &r.event
	r.buffer = slices.Grow(r.buffer[:0], b.size)[:b.size]
	if _, err := l.file.ReadAt(r.buffer, b.offset); err != nil {
		return false, fmt.Errorf("reading the temporary copy of the events: %w", err)
	}
	in := wire.NewReader(r.buffer)
	var at cursor
	e.file = b.file
	for range b.events {
		parts := in.Int()
		at.line += in.Int()
		e.Event = engine.Event{Event: windowing.Event{Values: e.Values[:0]}, Columns: e.Columns[:0], Line: at.line}
		e.SharesOffset, e.Filtered, e.Unread, e.Table = parts&sharesOffset != 0, parts&isFiltered != 0, parts&isUnread != 0, int(parts/tableUnit)
		if parts&hasOffset != 0 {
			e.HasOffset, e.Offset, e.Partition = true, in.Int(), in.Bytes()
		}
		if parts&hasError != 0 {
			e.Err, e.values = l.errors[e.Index], nil
			if e.Err == nil {
				e.Err = errUnreadable
			}
		} else {
			at.time += in.Int()
			e.Time, e.SourceIndex = at.time, int(in.Int())
			e.Source = l.Sources[e.SourceIndex].Name
			if l.HasArrival {
				at.arrival += in.Int()
				e.Arrival, e.HasArrival = at.arrival, true
			}
			if parts&hasDeclared != 0 {
				e.Declared, e.HasDeclared = in.Int(), true
			}
			if parts&hasID != 0 {
				e.ID = in.Bytes()
			}
			e.Key, e.values = in.Bytes(), in.Bytes()
			if l.Query != nil {
				var isWhole bool
				e.Columns, isWhole = expr.ReadStored(e.Columns, string(e.values))
				if !isWhole {
					return false, wire.ErrDamaged
				}
			}
		}
		if !visit(e) {
			return false, nil
		}
		e.Index++
	}
	return true, in.Finish()
}

// Each visits the events that could be read, without their values.
func (l *EventLog) Each(visit func(*Event)) error {
	r := blockReader{log: l}
	for _, b := range l.blocks {
		if _, err := r.read(b, func(e *Event) bool {
			if e.Err == nil {
				visit(e)
			}
			return true
		}); err != nil {
			return err
		}
	}
	return nil
}
