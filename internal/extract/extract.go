// Package extract turns messages into events, as the mappings of a config say.
//
// A batch is split (splitter.go) into read tasks (readtask.go), each some whole
// messages or lines, which are read side by side (parallel.go).
// One line or message at a time becomes a document (document.go), whose
// mappings (mapping.go) give values (evaluate.go), which fill an event (event.go).
// A plain path or metadata lookup reads the bytes, a simple expression is compiled
// (compiled.go), and anything else runs Bloblang (bloblang.go). From the value on
// they share all code, so they give one answer. The commonest configs pack their
// events, in place of filling them (fastpath.go).
package extract

import (
	"runtime"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
)

// Metadata that the extractor reads and others set.
const (
	// MetaLineNumber is the number of a message's first line, from 1.
	MetaLineNumber = "line_number"
	// MetaCutLine marks a message that is only the start of a line, and gives the line's size in bytes.
	MetaCutLine = "line_cut_from"
	// metaHeaderLine marks the rows of a CSV, and gives the line of its header, or zero if it has none.
	metaHeaderLine = "csv_header_line"
	// MetaPath is the name that the file input gives a file.
	MetaPath = "path"
	// MetaMode is "delta" on a result that may be added up.
	MetaMode = "event_window_mode"
)

// Extractor reads events. It is safe for concurrent use.
type Extractor struct {
	plan     *plan
	warnings *warnings
	files    fileFields
	tasks    sync.Pool
	// started holds a *parallelReader for each message that is being read ahead.
	started sync.Map
}

// New returns an extractor for cfg. The logger may be nil.
func New(cfg *config.Config, log *service.Logger) *Extractor {
	return newExtractor(cfg, log, recognise)
}

func newExtractor(cfg *config.Config, log *service.Logger, recognise func(string) lookup) *Extractor {
	x := &Extractor{plan: newPlan(cfg, recognise)}
	x.warnings = newWarnings(cfg, x.plan, log)
	x.tasks.New = func() any { return newReadTask(x.plan, x.warnings) }
	for _, m := range x.plan.mappings {
		if m.way == byBloblang {
			log.Debugf("%s runs Bloblang, since it is not a simple expression", m.field)
		} else {
			log.Debugf("%s takes the fast path", m.field)
		}
	}
	return x
}

// Each reads a batch and calls visit, on the caller's goroutine and in order,
// with runs of events of one message. Events are borrowed for the call. A blank
// line or message has no event.
//
// Each changes no message. Under unarchive: lines neither may visit, since
// later lines are still being read. An event's Text is nil if it is a whole message.
func (x *Extractor) Each(batch service.MessageBatch, visit func(message *service.Message, events []engine.Event)) {
	x.EachUntaken(batch, nil, visit)
}

// EachUntaken is Each, but offers packed events to the fast path in their turn, and visits only what that leaves.
func (x *Extractor) EachUntaken(batch service.MessageBatch, fastPath FastPath, visit func(message *service.Message, events []engine.Event)) {
	out := visitor{visit: visit, fastPath: fastPath}
	if r := x.takeStarted(batch); r != nil {
		r.deliver(&out)
		return
	}
	rest := splitter{batch: batch, lines: x.plan.lines}
	for !rest.done() {
		task := x.nextTask(&rest)
		if !rest.done() && !x.plan.ordered && runtime.GOMAXPROCS(0) > 1 {
			r := x.newParallelReader(rest)
			r.enqueue(task)
			r.deliver(&out)
			return
		}
		task.read()
		x.deliver(task, &out)
	}
}

func (x *Extractor) nextTask(rest *splitter) *readTask {
	task := x.tasks.Get().(*readTask)
	task.spans = rest.next(task.spans)
	return task
}

// deliver visits the events of a task that has been read, and frees the task.
func (x *Extractor) deliver(task *readTask, out *visitor) {
	task.packed.deliver(task.spans, x.plan.lines, out)
	taken, end, runs, size := 0, 0, task.plain.runs, cap(task.arena)+cap(task.canonical)
	for i := range task.spans {
		s := &task.spans[i]
		x.noteSpan(s)
		end, size = end+s.events, size+len(s.text)
		for ; len(runs) > 0 && runs[0].after <= end; runs = runs[1:] {
			out.take(s, task.events[taken:runs[0].after])
			out.takePlain(s, &runs[0], task.prepared.handoffs)
			taken = runs[0].after
		}
		out.take(s, task.events[taken:end:end])
		taken = end
	}
	if size <= mostPooledBytes {
		task.reset()
		x.tasks.Put(task)
	}
}

// Finish logs the warnings that only the end of the input can tell.
func (x *Extractor) Finish() {
	for _, m := range x.plan.mappings {
		x.warnings.neverFound(m)
	}
	x.files.mu.Lock()
	defer x.files.mu.Unlock()
	x.endFile()
}

// visitor hands events over. It also finds the first line to use its message's offset,
// which no task can know alone: that line claims the offset, and later ones share it.
type visitor struct {
	visit      func(*service.Message, []engine.Event)
	fastPath   FastPath
	offsetUsed bool
	unpacked   []engine.Event
}

func (v *visitor) take(s *span, events []engine.Event) {
	if !s.continues {
		v.offsetUsed = false
	}
	for i := 0; s.hasOwnOffset && !v.offsetUsed && i < len(events); i++ {
		v.offsetUsed, events[i].SharesOffset = events[i].SharesOffset, false
	}
	if len(events) > 0 {
		v.visit(s.message, events)
	}
}
