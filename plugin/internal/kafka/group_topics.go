package kafka

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/tidemark/internal/partitions"
)

// lookEvery is how soon a named topic's new partition is found. Until then the
// watermark does not wait for it, so its first events may come late.
const lookEvery = 5 * time.Second

// lookUpTopics returns the input's topics as they are now.
func (m *groupMember) lookUpTopics(ctx context.Context, cl cluster) (map[string]topicInfo, error) {
	if !m.config.patterns.isSet() {
		return cl.topics(ctx, m.config.topics...)
	}
	topics, err := cl.topics(ctx)
	maps.DeleteFunc(topics, func(name string, t topicInfo) bool { return t.IsInternal || !m.config.patterns.match(name) })
	if err == nil && len(topics) == 0 {
		m.problems.warnf("Nothing is read: no topic matches %v. New topics are looked for every metadata_max_age.", m.config.patterns.include)
	}
	return topics, err
}

// existing notes the input's topics, and returns its partitions in them.
func (m *groupMember) existing(topics map[string]topicInfo) []partitions.ID {
	for name, was := range m.topics {
		// A topic never shrinks, so this broker is behind.
		if now, found := topics[name]; found && now.TopicID == was.TopicID && len(now.Partitions) < len(was.Partitions) {
			topics[name] = was
		}
	}
	m.topics = topics
	return m.config.selected(topics)
}

func (m *groupMember) existedAtJoin(id partitions.ID, topicID [16]byte) bool {
	topic := m.topicsAtJoin[id.Topic]
	return topic.TopicID == topicID && int(id.Partition) < len(topic.Partitions)
}

// watchTopics follows topics that grow, appear, go, or are made anew.
func (m *groupMember) watchTopics() {
	interval := m.config.metadataMaxAge
	if !m.config.patterns.isSet() { // A list of all topics costs the broker more.
		interval = min(interval, lookEvery)
	}
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.lookAgain:
		case <-time.After(interval):
		}
		m.followRepartitions()
		topics, err := m.lookUpTopics(m.ctx, m.cluster)
		if err != nil {
			if m.ctx.Err() == nil {
				m.problems.warnf("Cannot look for new partitions: %v", err)
			}
			continue
		}
		m.changing.Lock()
		m.follow(m.existing(topics))
		m.changing.Unlock()
	}
}

func (m *groupMember) follow(existing []partitions.ID) {
	if m.group != nil && !slices.Equal(existing, m.all) {
		// The group shares out what is new. Were it counted before that, we would seem to lack it.
		m.group.ForceMetadataRefresh()
		existing = slices.DeleteFunc(existing, func(id partitions.ID) bool { return !m.granted[id] && !m.exists(id) })
	}
	if !slices.Equal(existing, m.all) {
		m.all = existing
		m.reconcile()
	}
}

func (m *groupMember) exists(id partitions.ID) bool {
	_, found := slices.BinarySearchFunc(m.all, id, partitions.ID.Compare)
	return found
}

// reconcile leaves one reader for each partition that is ours and exists. The
// group may still hand out those of a topic that was made anew with fewer.
func (m *groupMember) reconcile() {
	m.stop(m.readersWhere(func(r *partitionReader) bool { return r.Ended() || !m.exists(r.id) && !r.isOfKeyPartition() }), partitions.Lost)
	ours := slices.DeleteFunc(slices.Clone(m.all), func(id partitions.ID) bool { return m.group != nil && !m.granted[id] })
	m.start(append(ours, m.keyPartitions()...))
}
