package kafka

import (
	"errors"
	"fmt"
	"math"

	"example.com/tidemark/internal/partitions"
)

// open restores the listeners, and returns a cursor at the earliest offset that
// any of them needs, or nil if the lane stopped first.
func (l *lane) open() *cursor {
	var states []partitions.Restored
	needsGroup := len(l.subscribers) == 0
	for _, s := range l.subscribers {
		var restored *partitions.Restored
		if !l.retry("Cannot restore %v: %v", func() (err error) {
			restored, err = s.Listener.Restore(l.reading, l)
			return err
		}) {
			return nil
		}
		if restored == nil {
			needsGroup = true
		} else {
			states = append(states, *restored)
		}
	}
	var c *cursor
	if !l.retry("Cannot start to read %v: %v", func() error {
		start, err := l.startOffset(states, needsGroup)
		if err != nil {
			return err
		}
		l.advance(start)
		c, err = openCursor(l.member.config.fetching, l.member.cluster, l.id, start)
		return err
	}) {
		return nil
	}
	return c
}

func (l *lane) startOffset(states []partitions.Restored, needsGroup bool) (int64, error) {
	oldest, err := l.member.cluster.offset(l.reading, l.id, logStart)
	if err != nil {
		return 0, err
	}
	var start, unread, end int64 = math.MaxInt64, math.MaxInt64, math.MaxInt64
	if len(states) > 0 {
		if end, err = l.member.cluster.offset(l.reading, l.id, logEnd); err != nil {
			return 0, err
		}
	}
	for _, state := range states {
		if state.Last >= end {
			return 0, fmt.Errorf("its state has seen offset %d, and the log ends at %d: if the topic was made anew, give state.kafka a new topic too", state.Last, end)
		}
		start, unread = min(start, state.From), min(unread, state.Last+1)
	}
	if needsGroup {
		position, err := l.groupPosition(oldest)
		if err != nil {
			return 0, err
		}
		if position > end { // It is from an earlier topic of this name.
			position = oldest
		}
		l.groupOffset.Store(max(position, oldest))
		start, unread = min(start, position), min(unread, position)
	}
	if unread < oldest {
		l.member.log.Warnf("Offsets %d to %d of %v were deleted before they were read. Reading on from %d.", unread, oldest-1, l, oldest)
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
