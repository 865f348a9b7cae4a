package replay

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/store/wire"
	"example.com/tidemark/windowing"
)

// maxErrors is how many unreadable events keep their own cause.
const maxErrors = 1000

var errUnreadable = errors.New("it could not be read")

// Tape holds events as the mappings have read them, in a temporary file. Once
// recorded, it may be played by several goroutines at once.
type Tape struct {
	// Settings are the config's, less what cannot follow a file.
	Settings engine.Config
	// Events counts every event, unreadable ones too.
	Events int64
	// Sources is in the order of first appearance. With no source mapping, the one name is empty.
	Sources []Source
	// Earliest and Latest bound the stamps and the arrivals.
	Earliest, Latest   int64
	HasKey, HasArrival bool
	// AwaitsSources is set when the sources are partitions, which are all waited for from the start.
	AwaitsSources bool
	// Notes say where a replay differs from a live run, and what a run would warn of.
	Notes []string

	file        *os.File
	blocks      []block
	sourceIndex map[string]int

	unreadable, firstErrorLine int64
	errors                     map[int64]error

	// These belong to the block that is being recorded.
	open           block
	buffer, values []byte
	previous       cursor
}

// Source is one source of a tape.
type Source struct {
	// Name is canonical JSON.
	Name   []byte
	Events int
}

// block is a run of events that can be decoded alone.
type block struct {
	offset       int64
	size, events int
	earliest     int64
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
)

func newTape(settings *config.Config) (*Tape, error) {
	file, err := os.CreateTemp("", "tidemark-events-")
	if err != nil {
		return nil, fmt.Errorf("no room for a temporary copy of the events (set TMPDIR): %w", err)
	}
	_ = os.Remove(file.Name()) // Where an open file can be removed, not even a kill leaves it behind.
	t := &Tape{
		Settings: settings.Engine, HasKey: settings.Read.Key != nil, HasArrival: settings.Read.Arrival != nil,
		Earliest: math.MaxInt64, Latest: math.MinInt64,
		AwaitsSources: settings.PartitionsFrom != "", file: file, sourceIndex: map[string]int{}, errors: map[int64]error{},
		open: block{earliest: math.MaxInt64},
	}
	t.settleClock()
	return t, nil
}

// Close removes the temporary file.
func (t *Tape) Close() {
	_ = t.file.Close()
	_ = os.Remove(t.file.Name())
}

func flag(bit int64, set bool) int64 {
	if set {
		return bit
	}
	return 0
}

func (t *Tape) add(e *engine.Event) {
	t.Events++
	t.open.events++
	parts := flag(hasError, e.Err != nil) | flag(hasOffset, e.HasOffset) | flag(hasID, len(e.ID) > 0) |
		flag(hasDeclared, e.HasDeclared) | flag(sharesOffset, e.SharesOffset)
	t.buffer, t.previous.line = wire.AppendInts(t.buffer, parts, e.Line-t.previous.line), e.Line
	if e.HasOffset {
		t.buffer = wire.AppendBytes(wire.AppendInts(t.buffer, e.Offset), e.Partition)
	}
	if e.Err != nil {
		if t.unreadable++; t.unreadable == 1 {
			t.firstErrorLine = e.Line
		}
		if len(t.errors) < maxErrors {
			t.errors[e.Line] = e.Err
		}
		return
	}

	t.buffer, t.previous.time = wire.AppendInts(t.buffer, e.Time-t.previous.time, int64(t.indexOf(e.Source))), e.Time
	t.open.earliest, t.Earliest, t.Latest = min(t.open.earliest, e.Time), min(t.Earliest, e.Time), max(t.Latest, e.Time)
	if t.HasArrival {
		t.buffer, t.previous.arrival = wire.AppendInts(t.buffer, e.Arrival-t.previous.arrival), e.Arrival
		t.Earliest, t.Latest = min(t.Earliest, e.Arrival), max(t.Latest, e.Arrival)
	}
	if e.HasDeclared {
		t.buffer = wire.AppendInts(t.buffer, e.Declared)
	}
	if len(e.ID) > 0 {
		t.buffer = wire.AppendBytes(t.buffer, e.ID)
	}
	t.values = windowing.AppendValues(t.values[:0], e.Values)
	t.buffer = wire.AppendBytes(wire.AppendBytes(t.buffer, e.Key), t.values)
}

func (t *Tape) indexOf(source []byte) int {
	i, known := 0, len(source) == 0 && len(t.Sources) > 0
	if !known {
		i, known = t.sourceIndex[string(source)]
	}
	if !known {
		i = len(t.Sources)
		t.sourceIndex[string(source)], t.Sources = i, append(t.Sources, Source{Name: slices.Clone(source)})
	}
	t.Sources[i].Events++
	return i
}

func (t *Tape) endBlock() error {
	if _, err := t.file.Write(t.buffer); err != nil {
		return fmt.Errorf("no room for a temporary copy of the events (set TMPDIR): %w", err)
	}
	t.open.size = len(t.buffer)
	t.blocks = append(t.blocks, t.open)
	t.open, t.previous = block{offset: t.open.offset + int64(t.open.size), earliest: math.MaxInt64}, cursor{}
	t.buffer = t.buffer[:0]
	return nil
}

// Event is one event of a tape. It is borrowed for the call.
type Event struct {
	engine.Event
	// Index counts the tape's events from 0. SourceIndex is a place in Tape.Sources, unless Err is set.
	Index       int64
	SourceIndex int

	values []byte
}

// head reads blocks in order.
type head struct {
	tape   *Tape
	buffer []byte
	event  Event
}

// read stops early, and reports false, if visit does.
func (h *head) read(b block, visit func(*Event) bool) (bool, error) {
	t, e := h.tape, &h.event
	h.buffer = slices.Grow(h.buffer[:0], b.size)[:b.size]
	if _, err := t.file.ReadAt(h.buffer, b.offset); err != nil {
		return false, fmt.Errorf("reading the temporary copy of the events: %w", err)
	}
	in := wire.NewReader(h.buffer)
	var at cursor
	for range b.events {
		parts := in.Int()
		at.line += in.Int()
		e.Event = engine.Event{Event: windowing.Event{Values: e.Values[:0]}, Line: at.line, SharesOffset: parts&sharesOffset != 0}
		if parts&hasOffset != 0 {
			e.HasOffset, e.Offset, e.Partition = true, in.Int(), in.Bytes()
		}
		if parts&hasError != 0 {
			if e.Err, e.values = t.errors[e.Line], nil; e.Err == nil {
				e.Err = errUnreadable
			}
		} else {
			at.time += in.Int()
			e.Time, e.SourceIndex = at.time, int(in.Int())
			e.Source = t.Sources[e.SourceIndex].Name
			if t.HasArrival {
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
		}
		if !visit(e) {
			return false, nil
		}
		e.Index++
	}
	return true, in.Finish()
}

// Each visits the events that could be read, without their values.
func (t *Tape) Each(visit func(*Event)) error {
	h := head{tape: t}
	for _, b := range t.blocks {
		if _, err := h.read(b, func(e *Event) bool {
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
