package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/lineage"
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
	return r.openAt("Cannot start to read %v: %v", func(log logExtent) (position, error) { return r.startPosition(log, states, needsGroup) })
}

// reopen follows a cursor that was displaced.
func (r *partitionReader) reopen(cause error) *cursor {
	r.setStatus(partitions.Unknown, time.Now())
	was := r.next
	c := r.openAt("Cannot read %v: %v", func(log logExtent) (position, error) {
		now, err := r.locate(log, was)
		if err != nil {
			return now, err
		}
		if now.offset < was.offset || was.isInOtherTopicThan(now.topicID) {
			r.rewinds++
			r.groupStart.Store(&noPosition)
		}
		return r.skipDeleted(log, now, now.offset), nil
	})
	if c != nil && c.next == was {
		r.member.problems.warnf("Reading %v again from offset %d: %v", r, was.offset, cause)
		time.Sleep(quietInterval) // The cause may last.
	}
	return c
}

func (r *partitionReader) openAt(complaint string, choose func(logExtent) (position, error)) (c *cursor) {
	m := r.member
	if !r.retry(complaint, func() error {
		log, err := m.cluster.extent(r.reading, r.id)
		if err != nil {
			return err
		}
		start, err := choose(log)
		if err != nil {
			return err
		}
		r.advance(start)
		level := m.config.isolation
		if r.isOfKeyPartition() { // What a sender aborted, it sends again.
			level = readCommitted
		}
		c, err = openCursor(m.config.fetching, m.cluster, r.id, start, level)
		return err
	}) {
		return nil
	}
	return c
}

func (r *partitionReader) startPosition(log logExtent, states []partitions.Restored, needsGroup bool) (position, error) {
	start, unread := log.start.at(math.MaxInt64), int64(math.MaxInt64)
	include := func(next position, from int64) {
		unread = min(unread, next.offset)
		if from < start.offset {
			start = next.at(from)
		}
	}
	for _, state := range states {
		next, err := r.locateState(log, state)
		if err != nil {
			return noPosition, err
		}
		include(next, min(state.From, next.offset))
	}
	if needsGroup {
		next, err := r.groupPosition(log)
		if err != nil {
			return noPosition, err
		}
		r.groupStart.Store(new(next.at(max(next.offset, log.start.offset))))
		include(next, next.offset)
	}
	return r.skipDeleted(log, start, unread), nil
}

// skipDeleted moves a position up to the start of the log, and reports what nobody has read.
func (r *partitionReader) skipDeleted(log logExtent, p position, unread int64) position {
	oldest := log.start.offset
	lost := max(oldest-unread, 0)
	// Zero is counted too, so that an alert sees the first loss as an increase.
	r.member.lostOffsets.Incr(lost, r.id.Topic, strconv.Itoa(int(r.id.Partition)))
	if lost > 0 {
		r.member.log.Errorf("Offsets %d to %d of %v were deleted before they were read, so up to %d records are lost. Reading on from %d. "+
			"Raise the topic's retention, or read it faster.", unread, oldest-1, r, lost, oldest)
	}
	return p.at(max(p.offset, oldest))
}

// locate returns where a position is in the log as it is now, and warns if that is further back.
func (r *partitionReader) locate(log logExtent, was position) (position, error) {
	now, err := r.followLineage(log, was)
	if err != nil || now.offset <= log.end {
		return now, err
	}
	r.member.log.Warnf("%v went back from offset %d to %d: its topic was made anew, or its log was cut. Records from there on count as new.", r, was.offset, log.start.offset)
	r.rewinds++ // Neither a topic id nor an epoch would tell the listeners.
	return log.start, nil
}

// locateState refuses a log that went back for no known reason, since the state would skip its new records.
func (r *partitionReader) locateState(log logExtent, state partitions.Restored) (position, error) {
	was := position{state.Last + 1, lineage.NoEpoch, state.Log.TopicID}
	if state.Log.Known() {
		was.epoch = state.Log.Epoch
	}
	now, err := r.followLineage(log, was)
	if err == nil && now.offset > log.end {
		err = fmt.Errorf("its state has seen offset %d, and the log ends at %d: if the topic was made anew, give state.kafka a new topic too", state.Last, log.end)
	}
	return now, err
}

func (r *partitionReader) followLineage(log logExtent, was position) (position, error) {
	if was.isInOtherTopicThan(log.start.topicID) {
		r.member.log.Warnf("The topic of %v was made anew: it has another topic id than the one that was read up to offset %d. "+
			"It is read from its start, and its records count as new.", r, was.offset)
		signal(r.member.lookAgain) // It may have fewer partitions, or more.
		return log.start.at(0), nil
	}
	was.topicID = log.start.topicID
	if was.epoch == lineage.NoEpoch {
		return was, nil
	}
	cut, err := r.member.cluster.epochEnd(r.reading, r.id, was.epoch)
	if err != nil || cut == partitions.NoOffset || cut >= was.offset {
		return was, err
	}
	r.member.log.Warnf("The log of %v was cut back, as by an unclean leader election: offsets %d to %d were read, and are no longer in it. "+
		"Records from %d on count as new.", r, cut, was.offset-1, cut)
	return was.at(cut), nil
}

// checkpoints returns what the group has, and where an earlier reader in this
// process ended, which may be further than it could commit.
func (r *partitionReader) checkpoints(ctx context.Context) (committed, remembered checkpoint, err error) {
	m := r.member
	committed = noCheckpoint
	if m.config.group != "" {
		committed, err = m.cluster.committed(ctx, m.config.group, r.id)
	}
	return committed, m.remembered(r.id), err
}

func (r *partitionReader) groupPosition(log logExtent) (position, error) {
	committed, remembered, err := r.checkpoints(r.reading)
	if err != nil {
		return noPosition, err
	}
	r.committed.Store(&committed)
	r.mu.Lock()
	r.inherited = cmp.Or(remembered.changelogs, committed.changelogs)
	r.mu.Unlock()

	furthest := noPosition
	for _, known := range []position{remembered.position, committed.position} {
		if known.offset == partitions.NoOffset {
			continue
		}
		now, err := r.locate(log, known)
		if err != nil {
			return noPosition, err
		}
		if now.offset > furthest.offset {
			furthest = now
		}
	}
	if furthest != noPosition {
		return furthest, nil
	}
	return r.firstPosition(log)
}

// firstPosition is for a partition that has not been read before.
func (r *partitionReader) firstPosition(log logExtent) (position, error) {
	m := r.member
	switch stated := m.config.statedOffset(r.id); {
	case r.isOfKeyPartition(): // start_offset is for the input's own topics.
	case stated > log.end:
		m.log.Warnf("topics: offset %d is past the end of %v, so it is read from %d.", stated, r, log.end)
		return log.start.at(log.end), nil
	case stated != partitions.NoOffset:
		return log.start.at(stated), nil
	case m.config.start == startCommitted:
		return noPosition, errors.New("start_offset is committed, and the group has no offset for it")
	// All of a partition that is younger than this input came after its start.
	case m.config.start == startLatest && m.existedAtJoin(r.id, log.start.topicID):
		end, err := m.cluster.offset(r.reading, r.id, bound{logEnd.timestamp, m.config.isolation})
		if err == nil && end > log.start.offset {
			m.log.Infof("%v has no committed offset, and start_offset is latest: offsets %d to %d are not read.", r, log.start.offset, end-1)
		}
		return log.start.at(end), err
	}
	r.committed.Store(&checkpoint{position: log.start})
	return log.start, nil
}
