package windowing

import (
	"maps"

	"example.com/tidemark/internal/store/wire"
)

// One Advance can make millions of results due. A caller that must store the
// state before results leave can have it pause between two keys, store, and go
// on. The results and their order are the same, also if it restarts there.

// pendingWork is what an Advance or a Flush has yet to do.
type pendingWork struct {
	paused bool
	progress
	// reporting is set once the early or flushed windows are in toReport.
	reporting bool
	toReport  timers
	timing    Timing
	// taken has the keys still to visit at end. Later ends are still in their timers.
	end   int64
	taken []firingKey
}

// progress is the stored part of pendingWork, from which the cells imply the
// rest. Windows fire by end and then by key. So the keys before nextKey have
// seen the watermark reach ahead, and the others only behind.
type progress struct {
	// advancing is set until the Advance is over, and owesEarly if it ends with early results.
	advancing, owesEarly bool
	behind, ahead        int64
	nextKey              string
}

// PauseWhen lets Advance and Flush return early, with Paused set, whenever
// isFull says so. Repeat the call to go on.
func (w *Windows) PauseWhen(isFull func() bool) { w.isFull = isFull }

// Paused reports that an Advance or a Flush has results left to emit, or that
// the restored state is from the middle of an Advance. Add first emits them all.
// A Flush leaves no trace in the state: repeat it after a restore.
func (w *Windows) Paused() bool { return w.pending.paused }

// proceed does the pending work until it is told to pause.
func (w *Windows) proceed(emit func(*Result)) {
	p := &w.pending
	p.paused = true
	if p.advancing && !p.reporting && !w.closeDue(emit) {
		p.behind = max(p.behind, w.plan.Reaches(p.end-1))
		p.ahead, p.nextKey = max(p.behind, w.plan.Reaches(p.end)), p.taken[0].state.key
		return
	}
	p.behind, p.ahead, p.nextKey = w.watermark, w.watermark, ""
	if p.owesEarly && !p.reporting {
		w.startReporting(maps.All(w.touched), Early)
	}
	if !p.reporting || w.reportPending(emit) {
		*p = pendingWork{}
	}
}

func (w *Windows) finish(emit func(*Result)) {
	isFull := w.isFull
	w.isFull = nil
	w.proceed(emit)
	w.isFull = isFull
}

// watermarkOf is how far a key's windows have fired.
func (w *Windows) watermarkOf(k *keyState) int64 {
	switch p := &w.pending.progress; {
	case !p.advancing:
		return w.watermark
	case k.key < p.nextKey:
		return p.ahead
	default:
		return p.behind
	}
}

// encode is nil unless an Advance has paused.
func (p *progress) encode() []byte {
	if !p.advancing {
		return nil
	}
	return wire.AppendBytes(wire.AppendInts(wire.AppendBool(nil, p.owesEarly), p.behind, p.ahead), p.nextKey)
}

func (w *Windows) restoreProgress(in *wire.Reader) {
	p := progress{advancing: true, owesEarly: in.Bool(), behind: in.Int(), ahead: in.Int(), nextKey: string(in.Bytes())}
	if p.behind > p.ahead || p.ahead > w.watermark {
		in.Fail()
	}
	w.pending.paused, w.pending.progress, w.journal.progress = true, p, p
}
