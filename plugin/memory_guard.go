package plugin

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"example.com/tidemark/internal/memory"
	"example.com/tidemark/windowing"
)

// These are shares of the memory that the process may use.
const (
	// stopShare leaves room for what is added before a collection shows it, such as a table
	// that doubles, for the batches in flight, and for the last commit or flush.
	stopShare = 0.6
	// cappedStopShare is higher, so that a process that has stopped can go on once limits.max_state_bytes is set.
	cappedStopShare = 0.85
	// largestCapShare is the limits.max_state_bytes from which cappedStopShare no longer applies.
	largestCapShare = 0.75
	// The warning comes one step before the stop, and again only after a fall of another step.
	// A collection is forced one step past the stop, so at least a step is allocated between two.
	shareStep = 0.1
)

const memoryAdvice = "Give it more memory, or set limits.max_state_bytes to half of it or less, which rejects the events that do not fit"

// memoryGuard warns as the process nears its memory, and stops it before it would be killed.
// It lasts from the start of a component's restore until the component closes.
type memoryGuard struct {
	end        context.CancelFunc
	hasStopped atomic.Bool
	// hasStarted is set once the driver can report.
	hasStarted atomic.Bool
}

func (c *component) guardMemory(abortRestore func()) *memoryGuard {
	ctx, end := context.WithCancel(context.Background())
	g := &memoryGuard{end: end}
	if c.underTest() {
		return g
	}
	if c.config.StateDirectory != "" && running.cli.Load() != nil {
		memory.KeepRoomForStore()
	}
	stopAt := stopShare
	if most := c.config.Engine.MaxStateBytes; most > 0 && float64(most) < largestCapShare*float64(memory.Limit()) {
		stopAt = cappedStopShare
	}
	reservesForFlush := stopAt == stopShare && !c.config.HasState() &&
		slices.ContainsFunc(c.config.Engine.Windows.Aggregates, func(a windowing.Aggregate) bool { return a.Type == "collect" })
	warnAt, warned := stopAt-shareStep, false
	go memory.Watch(ctx, stopAt+shareStep, func(usage memory.Usage) bool {
		if reservesForFlush && g.hasStarted.Load() {
			// A flush goes in pieces, but a result is whole: it is written once, and copied into its message.
			lists := uint64(c.driver.Report().LongestLists)
			usage.Live, usage.Reserved = max(usage.Live, lists), 2*lists
		}
		if usage.Share() >= warnAt && !warned {
			c.log.Warnf("The process is nearing its memory limit: it holds %s. %s.", usage, memoryAdvice)
		}
		warned = usage.Share() >= warnAt || warned && usage.Share() >= warnAt-shareStep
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
