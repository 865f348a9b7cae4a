package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/tidemark/internal/store"
)

func (r *partitionReader) OpenStore(ctx context.Context, topic string) (store.Store, error) {
	if !r.isOfKeyPartition() {
		if err := r.member.config.checkChangelog(topic, ""); err != nil {
			return nil, err
		}
	}
	log, err := r.openChangelog(ctx, topic, nil)
	if err != nil {
		return nil, err
	}
	return log, nil
}

// openChangelog takes an exchange for a sender.
func (r *partitionReader) openChangelog(ctx context.Context, topic string, x *exchange) (*changelog, error) {
	m := r.member
	log, err := openChangelog(ctx, changelogConfig{
		connection: m.config.connection, cluster: m.cluster, problems: m.problems,
		topic: topic, group: m.config.group, input: r.id, exchange: x, isOfKeyPartition: r.isOfKeyPartition(),
		owning: r.owning, confirmOwner: m.confirmMembership,
		confirmEmpty: func(ctx context.Context) error { return r.confirmFirstStart(ctx, topic) },
	})
	if err != nil {
		return nil, fmt.Errorf("state.kafka.topic: %w", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changelogs[topic] = log
	return log, nil
}

// confirmFirstStart tells a changelog that was never written from one that was
// deleted. Reading on without the latter would give partial totals as whole ones.
func (r *partitionReader) confirmFirstStart(ctx context.Context, topic string) error {
	committed, remembered, err := r.checkpoints(ctx)
	if err != nil {
		return err
	}
	for _, known := range []checkpoint{committed, remembered} {
		if slices.Contains(known.changelogList(), topic) {
			return fmt.Errorf("the state is missing: consumer group %q has read up to offset %d into this changelog, which now holds nothing for the partition. "+
				"To start afresh and rebuild the windows, stop every process and reset the group's offsets (kafka-consumer-groups.sh --reset-offsets), "+
				"or set a new consumer_group. To start afresh from that offset, with the open windows lost, set a new state.kafka.topic", r.member.config.group, known.offset)
		}
	}
	if committed.offset > 0 {
		r.member.problems.warnf("Changelog %q has no state for %v, which is read on from offset %d of consumer group %q. Windows that were open there will be partial.",
			topic, r, committed.offset, r.member.config.group)
	}
	return nil
}

// checkpoint is what is acknowledged, and where its state is.
func (r *partitionReader) checkpoint() checkpoint {
	acked := *r.acked.Load()
	r.mu.Lock()
	defer r.mu.Unlock()
	// A reader may start before its window listens, and must not wipe the name out.
	if len(r.changelogs) == 0 {
		return checkpoint{position: acked, changelogs: r.inherited}
	}
	var written []string
	for topic, log := range r.changelogs {
		if log.hasHeader.Load() {
			written = append(written, topic)
		}
	}
	slices.Sort(written)
	c := checkpoint{position: acked, changelogs: strings.Join(written, ",")}
	if len(r.progress) > 0 {
		text, _ := json.Marshal(r.progress) // Strings and numbers cannot fail.
		c.progress = string(text)
	}
	return c
}
