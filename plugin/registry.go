package plugin

import "sync"

var running = registry{windows: map[*window]error{}, gaveUp: make(chan struct{}, 1)}

// registry holds each open window, and each closed one with what it left unfinished.
type registry struct {
	mu      sync.Mutex
	windows map[*window]error
	refused error
	gaveUp  chan struct{}
}

func (r *registry) add(w *window) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.windows[w] = nil
}

func (r *registry) remove(w *window, unfinished error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.windows[w] = unfinished; unfinished == nil {
		delete(r.windows, w)
	}
}

// refuse ends the run for a config that cannot work.
func (r *registry) refuse(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused = err
	r.giveUp()
}

func (r *registry) giveUp() {
	select {
	case r.gaveUp <- struct{}{}:
	default:
	}
}
