package consumer

import (
	"fmt"
	"slices"
	"strings"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
)

// watch keeps the partition from falling idle unless it is at its end, and reports whether it is being read.
func (p *partition) watch(e *engine.Engine) (listening bool) {
	status := p.Status()
	if status != partitions.AtEnd {
		e.Await(p.source)
	}
	return status != partitions.Unknown
}

// watchAll stops the idle clock while no partition is read: before the first
// assignment, after a loss, and while no broker answers.
func (m *sharedMode) watchAll(e *engine.Engine) (listening bool) {
	held := m.partitions()
	for _, p := range held {
		listening = p.watch(e) || listening
	}
	if m.aligner != nil {
		m.aligner.align(e, held)
	}
	return listening
}

// whyUnread is empty while every partition is being read.
func (c *Consumer) whyUnread() string {
	c.mu.Lock()
	total, running := c.total, c.running
	c.mu.Unlock()
	held := c.partitions()
	var unread []string
	for _, p := range held {
		if p.Status() == partitions.Unknown {
			unread = append(unread, p.ID().String())
		}
	}
	switch {
	case !running:
		return ""
	case len(held) == 0:
		return fmt.Sprintf("Nothing is read: the input %q has no partition. It is joining its consumer group, or other members have them all. The log has its error, if it gave one.", c.config.PartitionsFrom)
	case len(held) < total && c.mode.subscriber().NeedsAll:
		return fmt.Sprintf("Nothing is read: this process has %d of %d partitions, and its totals would be partial. Run one process in the consumer group, or set watermark.scope: source.", len(held), total)
	case len(unread) == 0:
		return ""
	}
	slices.Sort(unread)
	const named = 3
	if len(unread) > named {
		unread = append(unread[:named], fmt.Sprintf("%d more", len(unread)-named))
	}
	return fmt.Sprintf("Not being read, and so not idle: %s. Reading has yet to start, or the broker does not answer. The log has its error, if it gave one.", strings.Join(unread, ", "))
}
