package kafka

import (
	"errors"
	"fmt"
	"math"

	"example.com/tidemark/internal/partitions"
)

// open restores the listeners, and returns a cursor at the earliest offset that
// any of them needs, or nil if the reader stopped first.
func (r *partitionReader) open() *cursor {
	var states []partitions.Restored
	needsGroup := len(r.subscribers) == 0
	for _, s := range r.subscribers {
		var restored *partitions.Restored
		if !r.retry("Cannot restore %v: %v", func() (err error) {
			restored, err = s.Listener.Restore(r.reading, r)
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
	if !r.retry("Cannot start to read %v: %v", func() error {
		start, err := r.startOffset(states, needsGroup)
		if err != nil {
			return err
		}
		r.advance(start)
		c, err = openCursor(r.member.config.fetching, r.member.cluster, r.id, start)
		return err
	}) {
		return nil
	}
	return c
}

func (r *partitionReader) startOffset(states []partitions.Restored, needsGroup bool) (int64, error) {
	oldest, err := r.member.cluster.offset(r.reading, r.id, logStart)
	if err != nil {
		return 0, err
	}
	var start, unread, end int64 = math.MaxInt64, math.MaxInt64, math.MaxInt64
	if len(states) > 0 {
		end, err = r.member.cluster.offset(r.reading, r.id, logEnd)
		if err != nil {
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
		position, err := r.groupPosition(oldest)
		if err != nil {
			return 0, err
		}
		if position > end { // It is from an earlier topic of this name.
			position = oldest
		}
		r.groupOffset.Store(max(position, oldest))
		start, unread = min(start, position), min(unread, position)
	}
	if unread < oldest {
		r.member.log.Warnf("Offsets %d to %d of %v were deleted before they were read. Reading on from %d.", unread, oldest-1, r, oldest)
	}
	return max(start, oldest), nil
}

func (r *partitionReader) groupPosition(oldest int64) (int64, error) {
	m := r.member
	// An earlier reader may have got further than it could commit.
	position := m.remembered(r.id)
	if m.config.group != "" {
		committed, err := m.cluster.committed(r.reading, m.config.group, r.id)
		if err != nil {
			return 0, err
		}
		r.committed.Store(committed)
		position = max(position, committed)
	}
	switch {
	case position >= 0:
		return position, nil
	case m.config.start == startLatest:
		return m.cluster.offset(r.reading, r.id, lastStable)
	case m.config.start == startCommitted:
		return 0, errors.New("start_offset is committed, and the group has no offset for it")
	}
	r.committed.Store(oldest)
	return oldest, nil
}
