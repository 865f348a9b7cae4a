package driver

import (
	"context"
	"time"
)

// storedAsidePatience is how long Stop waits for messages that are set aside and
// stored. With the drain timeout instead, every stop would take all of it.
const storedAsidePatience = 2 * time.Second

// Stop flushes if asked, and delivers and stores what it can, until ctx ends or
// nothing has moved for the drain timeout. Unfinished tells what was left.
func (d *Driver) Stop(ctx context.Context, flush bool) {
	d.stopTimers()
	committed := true
	drain := func() error {
		committed = d.committer == nil || d.committer.drain(ctx)
		if !committed || !d.drainOutbox(ctx) {
			return errStalled
		}
		return nil
	}

	d.mu.Lock()
	d.warnOfOrder()
	err := d.catchUp(drain)
	if err == nil && flush {
		d.engine.Flush()
		err = d.catchUp(drain)
	} else if flush && d.committer != nil {
		d.log.Warn("The open windows are not flushed, since an earlier firing has not ended. They are stored.")
	}
	d.passOn()
	d.mu.Unlock()

	if err == nil {
		_ = drain() // The outbox and the committer keep what is left, for Unfinished.
	} else if d.committer != nil {
		d.log.Warn("A long firing has not ended. It is stored, and the next start finishes it.")
	}
	d.outbox.Close()
	if d.committer != nil {
		if committed {
			d.committer.drain(ctx) // Deletes what was just delivered.
		}
		d.committer.close()
	}
}

// drainOutbox reports whether there is room for more.
func (d *Driver) drainOutbox(ctx context.Context) bool {
	asidePatience := d.config.DrainTimeout
	if d.committer != nil {
		asidePatience = min(asidePatience, storedAsidePatience)
	}
	return d.outbox.Drain(ctx, d.config.DrainTimeout, asidePatience) && !d.outbox.Status().Full
}
