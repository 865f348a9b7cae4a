package driver

import (
	"context"
	"sync"
	"time"

	"example.com/tidemark/internal/engine"
)

const (
	tickEvery = 50 * time.Millisecond
	// maxIdleStep is the longest that we may keep the input or a result waiting with the idle clock still running.
	maxIdleStep = 250 * time.Millisecond
)

// idleClock runs only while a source that had something to say could say it.
type idleClock struct {
	readAt  time.Time
	elapsed time.Duration
}

// read counts the time since the last reading, unless we were stalled. It is
// read every tick, so a long gap means that the process was frozen or busy.
func (c *idleClock) read(now time.Time, stalled bool) engine.Clock {
	if !stalled {
		c.elapsed += min(now.Sub(c.readAt), maxIdleStep)
	}
	c.readAt = now
	return engine.Clock{Wall: now.UnixNano(), Idle: c.elapsed}
}

func (d *Driver) startTimers() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { d.catchUpInBackground(ctx) })
	running.Go(func() {
		ticker := time.NewTicker(tickEvery)
		defer ticker.Stop()
		var skipUntil time.Time
		for {
			select {
			case <-ticker.C:
				skipUntil = d.tick(skipUntil)
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// tick runs the engine's timers, for at most a twentieth of the time however many shards there are.
func (d *Driver) tick(skipUntil time.Time) time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	inFiring := d.isBehind() || d.progress.wait != nil // The lock is let go in the middle of a batch only for a firing.
	clock := d.clock.read(now, inFiring || d.stalled())
	if inFiring || now.Before(skipUntil) {
		return skipUntil
	}
	d.runTimers(clock)
	d.passOn()
	return now.Add(min(20*time.Since(now), time.Second))
}

func (d *Driver) runTimers(clock engine.Clock) {
	d.engine.Tick(d.idleGate.beforeTick(d.engine, clock))
}

func (d *Driver) stalled() bool {
	status := d.outbox.Status()
	return status.Full || status.ResultsStuck > maxIdleStep || d.committer != nil && d.committer.stalled()
}
