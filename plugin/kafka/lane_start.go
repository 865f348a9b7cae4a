package kafka

import (
	"errors"
	"fmt"
	"math"

	"example.com/tidemark/internal/partitions"
)

const nothingRestored int64 = math.MaxInt64

// open restores the listeners, and returns a cursor at the earliest offset that
// any of them needs, or nil if the lane stopped first.
func (l *lane) open() *cursor {
	restored := nothingRestored
	needsGroup := len(l.subscribers) == 0
	for _, s := range l.subscribers {
		var next int64
		if !l.retry("Cannot restore %v: %v", func() (err error) {
			next, err = s.Listener.Restore(l.reading, l)
			return err
		}) {
			return nil
		}
		if next == partitions.NoOffset {
			needsGroup = true
		} else {
			restored = min(restored, next)
		}
	}
	var c *cursor
	if !l.retry("Cannot start to read %v: %v", func() error {
		start, err := l.startOffset(restored, needsGroup)
		if err != nil {
			return err
		}
		l.acked.Store(start)
		c, err = openCursor(l.member.config.fetching, l.member.cluster, l.id, start)
		return err
	}) {
		return nil
	}
	return c
}

func (l *lane) startOffset(restored int64, needsGroup bool) (int64, error) {
	oldest, err := l.member.cluster.offset(l.reading, l.id, logStart)
	if err != nil {
		return 0, err
	}
	start := restored
	if restored != nothingRestored {
		end, err := l.member.cluster.offset(l.reading, l.id, logEnd)
		if err != nil {
			return 0, err
		}
		if restored > end {
			return 0, fmt.Errorf("its state has seen offset %d, and the log ends at %d: if the topic was made anew, give state.kafka a new topic too", restored, end)
		}
		if restored == oldest-1 {
			start = oldest // That record was read before it was deleted.
		}
	}
	if needsGroup {
		position, err := l.groupPosition(oldest)
		if err != nil {
			return 0, err
		}
		start = min(start, position)
	}
	if start < oldest {
		l.member.log.Warnf("Offsets %d to %d of %v were deleted before they were read. Reading on from %d.", start, oldest-1, l, oldest)
	}
	return max(start, oldest), nil
}

func (l *lane) groupPosition(oldest int64) (int64, error) {
	m := l.member
	// An earlier lane may have got further than it could commit.
	position := m.remembered(l.id)
	if m.config.group != "" {
		committed, err := m.cluster.committed(l.reading, m.config.group, l.id)
		if err != nil {
			return 0, err
		}
		l.committed.Store(committed)
		position = max(position, committed)
	}
	switch {
	case position >= 0:
		return position, nil
	case m.config.start == startLatest:
		return m.cluster.offset(l.reading, l.id, lastStable)
	case m.config.start == startCommitted:
		return 0, errors.New("start_offset is committed, and the group has no offset for it")
	}
	l.committed.Store(oldest)
	return oldest, nil
}
