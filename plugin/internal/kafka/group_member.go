package kafka

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/partitions"
)

// groupMember keeps one reader running for each partition that the input owns.
type groupMember struct {
	config      *inputConfig
	log         *service.Logger
	problems    *problemLog
	res         *service.Resources
	lostOffsets *service.MetricCounter

	ctx        context.Context // ends when the member leaves
	cancel     context.CancelFunc
	background sync.WaitGroup
	deliveries chan delivery
	renewals   chan struct{}
	lookAgain  chan struct{} // a topic has changed
	incomplete atomic.Bool   // a listener needs partitions that we do not have

	// changing is held while readers start or stop. It guards the fields below,
	// which join sets before there is any reader.
	changing             sync.Mutex
	cluster              cluster
	group                *kgo.Client // nil without a consumer group
	topics, topicsAtJoin map[string]topicInfo
	all                  []partitions.ID        // in order, and never changed in place
	granted              map[partitions.ID]bool // by the group
	leaving              bool

	exchanging sync.Mutex // held while a repartition topic is prepared
	exchanges  map[string]*exchange

	committing sync.Mutex // keeps an older offset from overtaking a newer one

	mu          sync.Mutex // never held while waiting
	subscribers []partitions.Subscriber
	readers     map[partitions.ID]*partitionReader
	draining    []*partitionReader           // no longer ours, but with a batch in flight
	reached     map[partitions.ID]checkpoint // by readers that have ended
}

func newGroupMember(config *inputConfig, res *service.Resources, problems *problemLog) *groupMember {
	m := &groupMember{
		config: config, res: res, log: res.Logger(), problems: problems,
		lostOffsets: res.Metrics().NewCounter("kafka_lost_offsets", "topic", "partition"),
		deliveries:  make(chan delivery), renewals: make(chan struct{}, 1), lookAgain: make(chan struct{}, 1),
		exchanges: map[string]*exchange{},
		granted:   map[partitions.ID]bool{}, readers: map[partitions.ID]*partitionReader{}, reached: map[partitions.ID]checkpoint{},
	}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	return m
}

// join returns once the topics are known to be readable. Partitions follow.
func (m *groupMember) join(ctx context.Context) (err error) {
	m.changing.Lock()
	defer m.changing.Unlock()
	if m.leaving || m.cluster.client != nil {
		return nil
	}
	cl, err := openCluster(m.config.connection)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			cl.client.Close()
		}
	}()
	topics, err := m.lookUpTopics(ctx, cl)
	if err != nil {
		return err
	}
	if err := m.config.checkListed(topics); err != nil {
		return err
	}
	if m.config.group != "" {
		if err := m.joinGroup(); err != nil {
			return err
		}
	}
	m.cluster, m.topicsAtJoin, m.all = cl, topics, m.existing(topics)
	if m.group == nil {
		m.reconcile()
	}
	m.background.Go(m.renew)
	m.background.Go(m.watchTopics)
	return nil
}

func (m *groupMember) leave() {
	m.changing.Lock()
	if m.leaving {
		m.changing.Unlock()
		m.background.Wait()
		return
	}
	m.leaving = true
	m.stop(m.readersWhere(func(*partitionReader) bool { return true }), partitions.Stopping)
	m.changing.Unlock()

	if m.group != nil {
		ctx, cancel := context.WithTimeout(m.ctx, farewellTimeout)
		defer cancel()
		if err := m.group.LeaveGroupContext(ctx); err != nil {
			m.log.Warnf("Could not leave the consumer group, which will wait out session_timeout: %v", err)
		}
	}
	m.cancel()
	m.background.Wait()
	for _, x := range m.exchanges {
		x.producer.Close()
	}
	if m.cluster.client != nil {
		m.cluster.client.Close()
	}
}

// SetSubscribers implements partitions.Input.
func (m *groupMember) SetSubscribers(subscribers []partitions.Subscriber) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.subscribers = subscribers
	for _, s := range subscribers {
		if s.Changelog == "" {
			continue
		}
		repartition := ""
		if s.Repartition != nil {
			repartition = s.Repartition.Topic
		}
		if err := m.config.checkChangelog(s.Changelog, repartition); err != nil {
			s.Refuse(err)
			go m.leave()
		}
	}
	for _, r := range m.readers {
		r.Renew()
	}
	for _, r := range m.draining {
		r.stopCounting()
	}
	if slices.ContainsFunc(subscribers, func(s partitions.Subscriber) bool { return s.Repartition != nil }) {
		signal(m.lookAgain)
	}
}

// CheckChangelog implements partitions.Input.
func (m *groupMember) CheckChangelog(topic, repartition string) error {
	return m.config.checkChangelog(topic, repartition)
}

// renew replaces the readers that ended while their partitions were still ours.
func (m *groupMember) renew() {
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.renewals:
		}
		m.changing.Lock()
		if len(m.readersWhere((*partitionReader).Ended)) > 0 {
			m.reconcile()
		}
		m.changing.Unlock()
	}
}

func (m *groupMember) readersWhere(match func(*partitionReader) bool) []*partitionReader {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Values(m.readers)), func(r *partitionReader) bool { return !match(r) })
}

func (m *groupMember) remembered(id partitions.ID) checkpoint {
	m.mu.Lock()
	defer m.mu.Unlock()
	if reached, found := m.reached[id]; found {
		return reached
	}
	return noCheckpoint
}

func (m *groupMember) start(ids []partitions.ID) {
	if m.leaving {
		return
	}
	var started []*partitionReader
	m.mu.Lock()
	for _, id := range ids {
		if m.readers[id] != nil {
			continue
		}
		// The listener of a key partition may have left since it was chosen.
		if r := newPartitionReader(m, id, m.subscribers); r.isOfKeyPartition() || m.exists(id) {
			m.readers[id], started = r, append(started, r)
		}
	}
	subscribers := m.subscribers
	m.mu.Unlock()

	// Also when nothing is given: a listener then knows that what it lost is not coming back.
	given := byListener(started)
	for _, s := range subscribers {
		s.Listener.Assigned(given[s.Listener], m.all)
	}
	if have, incomplete := m.checkComplete(); incomplete {
		m.log.Errorf("Reading nothing: this process has %d of %d partitions, and totals with watermark.scope: global would be partial. "+
			"Run one process in consumer group %q, or set watermark.scope: source.", have, len(m.all), m.config.group)
	}
	if len(started) > 0 {
		m.log.Infof("Assigned partitions %v", started)
	}
	for _, r := range started {
		go r.run()
	}
}

func (m *groupMember) checkComplete() (have int, incomplete bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	have = m.inputReaders()
	incomplete = have < len(m.all) &&
		slices.ContainsFunc(m.subscribers, func(s partitions.Subscriber) bool { return s.NeedsAll })
	m.incomplete.Store(incomplete)
	for _, r := range m.readers {
		signal(r.wake)
	}
	return have, incomplete
}

// inputReaders counts the readers of the input's own topics. m.mu is held.
func (m *groupMember) inputReaders() (count int) {
	for _, r := range m.readers {
		if !r.isOfKeyPartition() {
			count++
		}
	}
	return count
}

// stop ends readers. The batches in flight, the listeners and the last commit
// each get a quarter of rebalance_timeout.
func (m *groupMember) stop(readers []*partitionReader, why partitions.Reason) {
	if len(readers) == 0 {
		return
	}
	m.mu.Lock()
	for _, r := range readers {
		delete(m.readers, r.id)
		m.draining = append(m.draining, r)
		r.stopReading()
	}
	m.mu.Unlock()
	m.checkComplete()

	patience := m.config.rebalanceTimeout / 4
	drain := patience
	switch why {
	case partitions.Lost:
		// A broker's restart loses partitions that then come back. Were the batch
		// in flight not waited for, it would be sent twice.
		drain = min(drain, farewellTimeout)
	case partitions.Stopping:
		// Benthos has waited for acknowledgements, but may have dropped a last batch unsent.
		drain = min(drain, quietInterval)
	}
	for _, r := range readers {
		defer time.AfterFunc(drain, r.stopCounting).Stop()
	}
	for _, r := range readers {
		<-r.done
		r.stopCounting()
		if why == partitions.Lost {
			r.stopOwning()
		}
		m.mu.Lock()
		m.draining = slices.DeleteFunc(m.draining, func(other *partitionReader) bool { return other == r })
		m.mu.Unlock()
	}

	ctx, cancel := context.WithTimeout(m.ctx, patience)
	defer cancel()
	for listener, lost := range byListener(readers) {
		listener.Revoked(ctx, lost, why)
	}
	for _, r := range readers {
		r.stopOwning()
		if reached := r.checkpoint(); reached.offset != partitions.NoOffset {
			m.mu.Lock()
			m.reached[r.id] = reached
			m.mu.Unlock()
		}
	}
	if why != partitions.Lost {
		m.commit(min(patience, farewellTimeout), func() []*partitionReader { return readers })
	}
	if why != partitions.Stopping {
		m.log.Infof("Gave up partitions %v", readers)
	}
}

func byListener(readers []*partitionReader) map[partitions.Listener][]partitions.Assignment {
	grouped := map[partitions.Listener][]partitions.Assignment{}
	for _, r := range readers {
		for _, s := range r.subscribers {
			grouped[s.Listener] = append(grouped[s.Listener], r)
		}
	}
	return grouped
}
