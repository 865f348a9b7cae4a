package plugin

import (
	"context"
	"fmt"
	"sync/atomic"

	"example.com/tidemark/internal/memory"
)

// These are shares of the memory that the process may use.
const (
	calmShare = 0.5
	warnShare = 0.6
	// stopShare leaves room for the batches in flight, and for the last commit or flush.
	stopShare = 0.75
	// cappedStopShare is higher, so that a process that has stopped can go on once limits.max_state_bytes is set.
	cappedStopShare = 0.9
)

const memoryAdvice = "Give it more memory, or set limits.max_state_bytes to half of it or less, which rejects the events that do not fit"

// memoryGuard warns as the process nears its memory, and stops it before it would be killed.
// It lasts from the start of a component's restore until the component closes.
type memoryGuard struct {
	end        context.CancelFunc
	hasStopped atomic.Bool
}

func (c *component) guardMemory(abortRestore func()) *memoryGuard {
	ctx, end := context.WithCancel(context.Background())
	g := &memoryGuard{end: end}
	if c.underTest() {
		return g
	}
	stopAt := stopShare
	if most := c.config.Engine.MaxStateBytes; most > 0 && float64(most) < stopShare*float64(memory.Limit()) {
		stopAt = cappedStopShare
	}
	warned := false
	go memory.Watch(ctx, stopAt, func(usage memory.Usage) bool {
		if usage.Share() >= warnShare && !warned {
			c.log.Warnf("The process is nearing its memory limit: it holds %s. %s.", usage, memoryAdvice)
		}
		warned = usage.Share() >= warnShare || warned && usage.Share() >= calmShare
		// A program that does not use RunCLI is not ours to stop.
		if usage.Share() < stopAt || running.cli.Load() == nil {
			return true
		}
		err := fmt.Errorf("stopping before the process runs out of memory: it holds %s. %s", usage, memoryAdvice)
		g.hasStopped.Store(true)
		running.stop(err)
		abortRestore()
		c.log.Errorf("%s is %v.", c.name, err)
		return false
	})
	return g
}
