package plugin

import (
	"sync"
	"sync/atomic"
)

var running = registry{components: map[*component]error{}, gaveUp: make(chan struct{}, 1)}

// registry holds each open component, and each closed one with what it left unfinished.
type registry struct {
	// cli is nil in a program that does not use RunCLI.
	cli    atomic.Pointer[commandLine]
	gaveUp chan struct{}

	mu         sync.Mutex
	components map[*component]error
	// stoppedBy is why a component ended the run.
	stoppedBy error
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

// stop shuts down the streams of RunCLI, and keeps the cause for Unfinished.
func (r *registry) stop(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stoppedBy = cause
	if cli := r.cli.Load(); cli != nil {
		cli.Stop()
	}
}

// refuse ends the run for a config that cannot work.
func (r *registry) refuse(err error) {
	r.stop(err)
	r.giveUp()
}

func (r *registry) giveUp() {
	select {
	case r.gaveUp <- struct{}{}:
	default:
	}
}
