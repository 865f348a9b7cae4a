// Package extract turns messages into events, as the mappings of a config say.
//
// A batch is cut into parts (part.go), each a run of whole messages or lines.
// One line or message at a time becomes a document (document.go), whose
// mappings (mapping.go) give values (evaluate.go), which fill an event (event.go).
// A plain path or metadata lookup reads the bytes, and anything else runs
// Bloblang. From the value on the two share all code, so they give one answer.
package extract

import (
	"runtime"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// Metadata that the extractor reads and others set.
const (
	// MetaLineNumber is the number of a message's first line, from 1.
	MetaLineNumber = "line_number"
	// MetaCutLine marks a message that is only the start of a line, and gives the line's size in bytes.
	MetaCutLine = "line_cut_from"
	// MetaMode is "delta" on a result that may be added up.
	MetaMode = "event_window_mode"
)

// Extractor reads events. It is safe for concurrent use.
type Extractor struct {
	plan     *plan
	warnings *warnings
	tasks    sync.Pool
	// ahead holds a *readEarly by its message.
	ahead sync.Map
}

// New returns an extractor for cfg. The logger may be nil.
func New(cfg *config.Config, log *service.Logger) *Extractor {
	return newExtractor(cfg, log, recognise)
}

func newExtractor(cfg *config.Config, log *service.Logger, recognise func(string) lookup) *Extractor {
	x := &Extractor{plan: newPlan(cfg, recognise), warnings: newWarnings(cfg, log)}
	x.tasks.New = func() any { return newReadTask(x.plan, x.warnings) }
	for _, m := range x.plan.mappings {
		if m.way == byBloblang {
			log.Debugf("%s runs Bloblang, since it is not a plain path or a metadata lookup", m.field)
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

// ShortCut takes some events of a run, from an index on, and returns the index of the first that it leaves.
type ShortCut func(run *windowing.Run, from int) (next int)

// EachUntaken is Each, but offers plain lines to a short cut in their turn, and visits only what that leaves.
func (x *Extractor) EachUntaken(batch service.MessageBatch, take ShortCut, visit func(message *service.Message, events []engine.Event)) {
	out := visitor{visit: visit, shortCut: take}
	parts := x.visitEarly(batch, &out)
	for !parts.done() {
		p := x.cut(&parts)
		if !parts.done() && !x.plan.ordered && runtime.GOMAXPROCS(0) > 1 {
			x.eachInParallel(p, &parts, &out)
			return
		}
		p.read()
		x.hand(p, &out)
	}
}

// eachInParallel keeps a few parts ahead of the visitor. The caller's goroutine
// reads one itself whenever the next to visit is not ready.
func (x *Extractor) eachInParallel(first *readTask, parts *splitter, out *visitor) {
	cores := runtime.GOMAXPROCS(0)
	unread := make(chan *readTask, tasksAheadPerCore*cores)
	inOrder := make(chan *readTask, cap(unread))
	defer close(unread)
	read := func(p *readTask) {
		p.read()
		p.ready <- struct{}{}
	}

	unread <- first
	inOrder <- first
	for helpers := 0; len(inOrder) > 0; {
		for len(inOrder) < cap(inOrder) && !parts.done() {
			p := x.cut(parts)
			unread <- p
			inOrder <- p
			helpers++
			if helpers < cores {
				go func() {
					for p := range unread {
						read(p)
					}
				}()
			}
		}
		next := <-inOrder
		for waiting := true; waiting; {
			others := unread
			if len(next.ready) > 0 {
				others = nil
			}
			select {
			case <-next.ready:
				waiting = false
			case p := <-others:
				read(p)
			}
		}
		x.hand(next, out)
	}
}

func (x *Extractor) cut(parts *splitter) *readTask {
	p := x.tasks.Get().(*readTask)
	p.spans = parts.next(p.spans)
	return p
}

func (x *Extractor) hand(p *readTask, out *visitor) {
	p.plain.hand(&p.spans[0], out)
	events, size := p.events, cap(p.arena)+cap(p.canonical)
	for i := range p.spans {
		s := &p.spans[i]
		out.take(s, events[:s.events:s.events])
		events, size = events[s.events:], size+len(s.text)
	}
	if size <= mostPooledBytes {
		p.reset()
		x.tasks.Put(p)
	}
}

// Finish logs the warnings that only the end of the input can tell.
func (x *Extractor) Finish() {
	for _, m := range x.plan.mappings {
		x.warnings.neverFound(m)
	}
}

// visitor hands runs over, and settles the one thing that depends on earlier runs.
type visitor struct {
	visit      func(*service.Message, []engine.Event)
	shortCut   ShortCut
	offsetUsed bool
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
