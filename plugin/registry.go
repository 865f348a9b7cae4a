package plugin

import "sync"

var running = registry{components: map[*component]error{}, gaveUp: make(chan struct{}, 1)}

// registry holds each open component, and each closed one with what it left unfinished.
type registry struct {
	mu         sync.Mutex
	components map[*component]error
	refused    error
	gaveUp     chan struct{}
}

func (r *registry) add(c *component) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.components[c] = nil
}

func (r *registry) remove(c *component, unfinished error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if unfinished == nil {
		delete(r.components, c)
		return
	}
	r.components[c] = unfinished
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
