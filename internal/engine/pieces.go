package engine

// One event can make millions of results due. With state, none may leave before
// its commit, so the driver has such a firing cut into pieces, and commits each.
// The operators' state is whole between two pieces, and the results are the same.

// pendingWork is what a shard's graph has yet to do. It advances before it begins a flush.
type pendingWork struct {
	queued bool
	// flush is stored while it lasts, since its signal may be acknowledged before it ends.
	flush, storedFlush bool
	// flushWasCut has the flush go on first. An Advance would emit the rest of it as if on time.
	flushWasCut bool
}

// CutIntoPieces makes a firing stop once isFull says so. The engine is then Busy.
// isFull must turn false again before Resume is called.
func (e *Engine) CutIntoPieces(isFull func() bool) { e.pieceIsFull = isFull }

// Busy reports that a firing was cut short, or may have been before a restore.
// Apply, Flush and RaiseWatermark first finish it, in one piece.
func (e *Engine) Busy() bool { return len(e.unfinished) > 0 }

// Resume emits the next piece, if there is one.
func (e *Engine) Resume() {
	for e.Busy() && e.unfinished[0].work() {
		e.unfinished[0].pending.queued = false
		e.unfinished[0] = nil
		e.unfinished = e.unfinished[1:]
	}
}

func (e *Engine) finish() {
	isFull := e.pieceIsFull
	e.pieceIsFull = nil
	e.Resume()
	e.pieceIsFull = isFull
}

func (e *Engine) shouldYield() bool { return e.pieceIsFull != nil && e.pieceIsFull() }

// schedule does the shard's work now, unless other work was cut short before it.
func (s *shard) schedule() {
	if s.engine.Busy() || !s.work() {
		s.markChanged()
		s.enqueue()
	}
}

func (s *shard) enqueue() {
	if !s.pending.queued {
		s.pending.queued, s.engine.unfinished = true, append(s.engine.unfinished, s)
	}
}

// work reports whether it came to the end.
func (s *shard) work() bool {
	s.markChanged()
	if s.pending.flushWasCut {
		s.workOnFlush()
	}
	if !s.pending.flushWasCut {
		s.fire()
	}
	if s.pending.flush && !s.graph.Yielded() {
		s.workOnFlush()
	}
	s.recount()
	return !s.graph.Yielded()
}

func (s *shard) workOnFlush() {
	wasCut := !s.flushGraph()
	s.pending.flush, s.pending.flushWasCut = wasCut, wasCut
}

func (p *pendingWork) changes(visit func(key, value []byte)) {
	switch {
	case p.flush == p.storedFlush:
	case p.flush:
		visit([]byte{flushingKey}, []byte{})
	default:
		visit([]byte{flushingKey}, nil)
	}
	p.storedFlush = p.flush
}
