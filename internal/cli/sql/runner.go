package sql

import (
	"bufio"
	"fmt"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/cli/subcommand"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/observe/fileorder"
	"example.com/tidemark/internal/observe/printable"
)

// shownRejections is how many causes go to standard error.
const shownRejections = 20

// runner takes the rows of the files to the engine, and the engine's rows to the output.
type runner struct {
	call       *subcommand.Call
	engine     *engine.Engine
	out        *bufio.Writer
	rows       rowWriter
	isTerminal bool

	late, rejected keptRows
	rejections     int64
	firstLate      replay.Place
	orders         fileorder.Tables
}

func (r *runner) Events(file string, events []engine.Event) {
	for i := range events {
		if i%engine.PrefetchEvents == 0 {
			r.engine.Prefetch(events[i:min(i+engine.PrefetchEvents, len(events))])
		}
		event := &events[i]
		r.see(event.Text)
		if event.Err == nil {
			r.orders.Of(event.Table).See(event.Time, nil)
		}
		verdict := r.engine.Apply(event)
		if verdict.Outcome == engine.Counted && !verdict.PartlyLate {
			continue
		}
		place := replay.Place{File: file, Line: event.Line}
		if verdict.Outcome == engine.Rejected {
			r.reject(place.String(), event.Text, verdict.Err)
			continue
		}
		if r.firstLate == (replay.Place{}) {
			r.firstLate = place
		}
		if verdict.Outcome == engine.Late {
			r.late.add(event.Text)
		}
	}
}

func (r *runner) Packed(events *engine.Packed, from int) int {
	if len(r.late.atRisk)+len(r.rejected.atRisk) > 0 {
		return from // A packed row has no text to compare.
	}
	next := r.engine.ApplyPacked(events, from)
	r.orders.Of(events.Table).SeeStamps(events.Times()[from:next])
	return next
}

func (r *runner) see(row []byte) {
	r.late.see(row)
	r.rejected.see(row)
}

func (r *runner) reject(where string, text []byte, cause error) {
	r.rejected.add(text)
	r.rejections++
	if r.rejections <= shownRejections {
		r.call.Progress.Clear()
		subcommand.Line(r.call.App.ErrWriter, "Rejected %s: %v", where, cause)
	}
}

func (r *runner) emit(result *engine.Result) {
	if row := result.Row; row.Err != nil {
		r.see(row.JSON)
		r.reject("the row "+printable.Clip(string(row.JSON), 200), row.JSON, row.Err)
	} else {
		r.rows.write(row.Columns)
	}
}

// EndChunk lets rows out while the input is slow, as under tail -f.
func (r *runner) EndChunk(isWaiting bool) error {
	if !isWaiting {
		return nil
	}
	return r.flush()
}

func (r *runner) EndTable(table int) { r.engine.EndTable(table) }

func (r *runner) flush() error {
	r.rows.flush()
	if r.out.Buffered() > 0 && r.isTerminal {
		r.call.Progress.Clear() // The bar and the rows share the screen.
	}
	if err := r.out.Flush(); err != nil {
		return fmt.Errorf("writing the rows: %w", err)
	}
	return nil
}
