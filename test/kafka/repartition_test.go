package kafka_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/tidemark/internal/testkit/kafkatest"
)

func init() {
	for name, j := range map[string]job{"sessions": sessions, "a distinct count": distinctCustomers, "a join and a window": revenueByCustomer} {
		scenarios["three processes give the results of one for "+name] = func(t *testing.T, c kafkatest.Cluster) { threeEqualOne(t, c, j) }
	}
	scenarios["a slow partition pauses those of other processes"] = slowPartitionPausesTheOthers
	scenarios["an idle partition holds no receiver back"] = idlePartitionHoldsNothingBack
	scenarios["the scale-out example survives a restart and is trimmed"] = scaleOutExample
	scenarios["an idle topic holds no join back"] = idleTopicHoldsNoJoinBack
	scenarios["one process only sends and another only receives"] = oneSendsAndOneReceives
	scenarios["the repartition topic is made anew"] = repartitionTopicMadeAnew
	scenarios["an aggregate is added with events in transit"] = aggregateIsAddedInTransit
	scenarios["a row with many partners survives a kill"] = rowWithManyPartners
	scenarios["duplicates are found with a repartition topic"] = duplicatesAreFound
}

// startGroup returns once so many processes have each restored a partition.
func (s *shop) startGroup(t testing.TB, count int, config string, settings ...string) (group []*process) {
	for range count {
		group = append(group, s.startYAML(t, config, settings...))
	}
	s.awaitMembers(t, s.topic+"-many", count)
	for _, p := range group {
		p.awaitLog(t, "Assigned partitions")
	}
	return group
}

func threeEqualOne(t *testing.T, cluster kafkatest.Cluster, j job) {
	s := newShop(t, cluster, 12)
	var records []*kgo.Record
	for partition := range s.partitions { // Each partition starts an hour after the one before.
		for step := range 500 {
			since := time.Duration(partition)*time.Hour + time.Duration(step)*30*time.Second
			records = append(records, s.event(s.topic, partition, since), s.event(s.orders, partition, since))
		}
	}
	records = append(records, s.closing()...)
	read := len(records)
	if j.topics == clicksOnly {
		read /= 2
	}
	s.createOutputs(t, "many")
	group := s.startGroup(t, 3, j.config("many", repartitioned))
	s.awaitSettled(t, s.topic+"-many")
	s.Produce(t, records...)

	s.awaitResults(t, "many", s.resultsOfOneProcess(t, j, read))
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Equal(c, read, sumOf(group, events("counted"))) }, patience, glance)
	groups, err := s.Admin(t).DescribeGroups(t.Context(), s.topic+"-many")
	require.NoError(t, err)
	for _, member := range groups[s.topic+"-many"].Members {
		assigned, _ := member.Assigned.AsConsumer()
		keys := slices.IndexFunc(assigned.Topics, func(a kmsg.ConsumerMemberAssignmentTopic) bool { return a.Topic == s.topic+"-many-keys" })
		require.NotEqual(t, -1, keys)
		assert.Len(t, assigned.Topics[keys].Partitions, 4, "an even share of the state")
	}
	for _, p := range group {
		assert.Contains(t, p.stop(t), "late=0 rejected=0 duplicate=0")
	}
}

// statusAt gives a status page's text, and the sources that it lists.
func statusAt(t require.TestingT, address string) (text string, sources []string) {
	response, err := http.Get("http://" + address + "/status.json")
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	for _, name := range regexp.MustCompile(`"name":\s*"(trips\d+/\d+)"`).FindAllSubmatch(body, -1) {
		sources = append(sources, string(name[1]))
	}
	return string(body), sources
}

func slowPartitionPausesTheOthers(t *testing.T, cluster kafkatest.Cluster) {
	const hours, step = 12, time.Second
	s := newShop(t, cluster, 4)
	s.createOutputs(t, "many")
	var group []*process
	var addresses []string
	for range 2 {
		address := "127.0.0.1:" + kafkatest.FreePort(t)
		config := sessions.config("many", repartitioned, "status: { address: '"+address+"' }")
		group, addresses = append(group, s.startYAML(t, config, input+"checkpoint_limit=1000")), append(addresses, address)
	}
	s.awaitMembers(t, s.topic+"-many", 2)
	s.awaitSettled(t, s.topic+"-many")

	var fast, slow []*kgo.Record
	for _, record := range s.events(s.topic, 0, hours*time.Hour, step) {
		if record.Partition == 2 {
			slow = append(slow, record)
		} else {
			fast = append(fast, record)
		}
	}
	s.Produce(t, append(fast, slow[:10]...)...)
	require.Eventually(t, func() bool { return sumOf(group, events("counted")) > 3*4096 }, patience, glance)
	// A partition may be just short of its lead, between the round that straddles the slowest and one more.
	const mostInARound = 4096 + 2*1000
	const mostAhead = 4096 + 2*mostInARound
	assert.Never(t, func() bool { return sumOf(group, events("counted")) > 3*mostAhead }, 2*time.Second, glance, "of %d", len(fast))
	named := 0
	for i, p := range group {
		if p.metric("event_window_open_windows") > 0 {
			text, sources := statusAt(t, addresses[i])
			assert.Contains(t, text, "waits for "+s.topic+"/2, ")
			assert.ElementsMatch(t, []string{s.topic + "/0", s.topic + "/1", s.topic + "/2", s.topic + "/3"}, sources)
			assert.Equal(t, 4, p.metric("event_window_sources"))
			named++
		}
	}
	require.NotZero(t, named)

	s.Produce(t, slow[10:]...)
	require.Eventually(t, func() bool { return sumOf(group, events("counted")) == len(fast)+len(slow) }, patience, glance)
}

func idlePartitionHoldsNothingBack(t *testing.T, cluster kafkatest.Cluster) {
	s := newShop(t, cluster, 4)
	s.createOutputs(t, "many")
	click := func(partition int32, clock string) *kgo.Record {
		return kafkatest.Records(s.topic, partition, fmt.Sprintf(`{"campaign":"one key","customer":"a","ts":"2024-03-04 %s:00","unread":true}`, clock))[0]
	}
	group := s.startGroup(t, 2, distinctCustomers.config("many", repartitioned), window+"watermark.idle_timeout=2s")
	s.Produce(t, click(0, "10:10"), click(1, "10:20"), click(0, "12:00"))
	require.Eventually(t, func() bool { return len(s.resultsOf(t, "many")) == 1 }, patience, glance)
	assert.NotContains(t, s.resultsOf(t, "many")[0], "source")

	// The first is late by its own partition, and the second only by the others.
	behindItsOwn := click(0, "10:30")
	s.Produce(t, behindItsOwn, click(1, "10:40"))
	var late []string
	require.Eventually(t, func() bool {
		late = nil
		for _, record := range s.Consume(t, s.topic+"-many-late") {
			late = append(late, string(record.Value))
		}
		return len(late) == 2
	}, patience, glance)
	assert.ElementsMatch(t, []string{string(behindItsOwn.Value), `{"kafka_topic":"` + s.topic + `","kafka_partition":1,"kafka_offset":1}`}, late)
	require.Eventually(t, func() bool { return sumOf(group, events("late")) == 2 && sumOf(group, events("counted")) == 3 }, patience, glance)
	for _, record := range s.Consume(t, s.topic+"-many-keys") {
		assert.NotContains(t, string(record.Value), "unread")
	}
}

// No order ever comes on partition 1, and no click at all after the first.
func idleTopicHoldsNoJoinBack(t *testing.T, cluster kafkatest.Cluster) {
	s := newShop(t, cluster, 2)
	s.createOutputs(t, "many")
	s.Produce(t, kafkatest.Records(s.topic, 1, `{"customer":"a","campaign":"spring","ts":"2024-03-04 10:05:00"}`)...)
	s.Produce(t, kafkatest.Records(s.orders, 0,
		`{"id":1,"customer":"a","amount":10.50,"ts":"2024-03-04 10:10:00"}`, `{"id":2,"customer":"a","amount":1,"ts":"2024-03-04 12:00:00"}`)...)
	s.startGroup(t, 2, revenueByCustomer.config("many", repartitioned), "buffer.event_sql.watermark.idle_timeout=2s")
	s.awaitResults(t, "many", []string{`{"customer":"a","window_start":"2024-03-04T10:00:00.000","revenue":10.50,"campaigns":1}`})
}

func oneSendsAndOneReceives(t *testing.T, cluster kafkatest.Cluster) {
	s := newShop(t, cluster, 1)
	s.createOutputs(t, "many")
	group := s.startGroup(t, 2, sessions.config("many", repartitioned))
	s.awaitSettled(t, s.topic+"-many")
	records := s.events(s.topic, 0, time.Hour, 10*time.Second)
	s.Produce(t, append(records, s.closing()...)...)
	s.awaitResults(t, "many", s.resultsOfOneProcess(t, sessions, len(records)+1))
	s.Produce(t, kafkatest.Records(s.topic, 0, "unreadable")...)
	require.Eventually(t, func() bool { return sumOf(group, events("rejected")) == 1 }, patience, glance)

	var ledgers []string
	for _, p := range group {
		ledgers = append(ledgers, fmt.Sprint(p.metric(events("counted")), " and ", p.metric(events("rejected"))))
	}
	assert.ElementsMatch(t, []string{"361 and 0", "0 and 1"}, ledgers)
}

func (s *site) repartitioning(more ...string) []string {
	return append(more, followPartitions, window+"state.kafka.topic="+s.topic+"-state", window+"state.kafka.repartition_topic="+s.topic+"-keys")
}

// An id is a duplicate in another input partition, and new under another key.
func duplicatesAreFound(t *testing.T, cluster kafkatest.Cluster) {
	trip := func(id int, color string, hour int) string {
		return fmt.Sprintf(`{"id":%d,"color":%q,"pickup_at":"2019-01-01T%02d:30:00Z"}`, id, color, hour)
	}
	s := newSite(t, cluster, 2)
	s.Produce(t, kafkatest.Records(s.topic, 0, trip(1, "green", 0), trip(2, "green", 0), trip(1, "green", 0), trip(8, "green", 5))...)
	s.Produce(t, kafkatest.Records(s.topic, 1, trip(2, "green", 0), trip(3, "green", 0), trip(1, "blue", 0), trip(9, "green", 5))...)
	p := s.startYAML(t, counting, s.repartitioning(window+"dedupe.id_mapping=root = this.id")...)
	p.awaitCount(t, 3)
	p.awaitCount(t, 1)
	assert.Contains(t, p.stop(t), "received=8 counted=6 late=0 rejected=0 duplicate=2")
}

// The new topic soon has more records than the old one had, and none of them may be skipped.
func repartitionTopicMadeAnew(t *testing.T, cluster kafkatest.Cluster) {
	s := newSite(t, cluster, 1)
	s.send(t, s.topic, 100, 0)
	p := s.startYAML(t, counting, s.repartitioning()...)
	p.awaitMetric(t, events("counted"), 100)
	p.stop(t)

	s.DeleteTopic(t, s.topic+"-keys")
	s.send(t, s.topic, 50, 0)
	s.send(t, s.topic, 1, 5)
	p = s.startYAML(t, counting, s.repartitioning(input+"checkpoint_limit=2")...)
	p.awaitCount(t, 150)
	assert.Regexp(t, "level=warn.*-keys/0 was made anew", p.stop(t))
}

// Three trips are sent under the old aggregates, and received under the new.
func aggregateIsAddedInTransit(t *testing.T, cluster kafkatest.Cluster) {
	s := newSite(t, cluster, 1)
	s.CreateTopic(t, s.topic+"-keys", 1, map[string]string{"retention.ms": "-1", "cleanup.policy": "delete"})
	// An open transaction keeps all later records of the repartition topic from the receiver.
	blocker := s.Client(t, kgo.TransactionalID(s.topic+"-blocker"), kgo.TransactionTimeout(2*patience))
	require.NoError(t, blocker.BeginTransaction())
	require.NoError(t, blocker.ProduceSync(t.Context(), kafkatest.Records(s.topic+"-keys", 0, "never committed")...).FirstErr())
	s.send(t, s.topic, 3, 0)
	p := s.startYAML(t, counting, s.repartitioning(input+"commit_period=100ms")...)
	require.Eventually(t, func() bool { return s.Committed(t, s.topic, s.topic)[0] == 3 }, patience, glance)
	require.Contains(t, p.stop(t), "received=0")

	require.NoError(t, blocker.EndTransaction(t.Context(), kgo.TryAbort))
	s.send(t, s.topic, 1, 0)
	s.send(t, s.topic, 2, 1)
	s.send(t, s.topic, 1, 5)
	p = s.startYAML(t, strings.Replace(counting, "aggregates: [", "aggregates: [ { name: doubled, type: sum, mapping: root = 2 },", 1), s.repartitioning()...)
	p.awaitLog(t, `"doubled":null,"trips":4`)
	p.awaitLog(t, `"doubled":4,"trips":2`)
}

// Each order gives more rows than one commit takes, and all three are in one record of the repartition topic.
func rowWithManyPartners(t *testing.T, cluster kafkatest.Cluster) {
	const clicks, orders = 3000, 3
	s := newShop(t, cluster, 1)
	s.createOutputs(t, "many")
	pairs := job{revenueByCustomer.topics, `event_sql:
    query: |` + shopTables + `
      SELECT o.id, c.campaign FROM orders o JOIN clicks c
        ON o.customer = c.customer AND c.ts BETWEEN o.ts - INTERVAL '10' MINUTE AND o.ts;
    watermark: { partitions_from: shop }`}
	var want []string
	var records []*kgo.Record
	for click := range clicks {
		campaign := fmt.Sprintf("%01000d", click)
		records = append(records, kafkatest.Records(s.topic, 0, `{"customer":"a","campaign":"`+campaign+`","ts":"2024-03-04 10:05:00"}`)...)
		for order := range orders {
			want = append(want, fmt.Sprintf(`{"id":%d,"campaign":%q}`, order, campaign))
		}
	}
	slices.Sort(want)
	s.Produce(t, records...)
	p := s.startYAML(t, pairs.config("many", repartitioned))
	p.awaitMetric(t, events("counted"), clicks)

	records = nil
	for order := range orders {
		records = append(records, kafkatest.Records(s.orders, 0, fmt.Sprintf(`{"id":%d,"customer":"a","ts":"2024-03-04 10:10:00"}`, order))...)
	}
	s.Produce(t, records...)
	s.awaitAResult(t, "-many-result")
	p.kill()
	s.startYAML(t, pairs.config("many", repartitioned))
	s.awaitResults(t, "many", want)
}

func scaleOutExample(t *testing.T, cluster kafkatest.Cluster) {
	s, f := newSite(t, cluster, 3, "-revenue"), newFleet()
	s.Produce(t, s.spread(f.trips(3000), 3)...)
	first := s.start(t, "scale_out", quickGroup...)
	s.awaitAResult(t, "-revenue")
	first.kill()

	// The key partitions stay as they are when the input grows.
	_, err := s.Admin(t).CreatePartitions(t.Context(), 2, s.topic)
	require.NoError(t, err)
	s.Produce(t, s.spread(f.trips(3000), 3)...)
	s.closeWindows(t, 5)
	second := s.start(t, "scale_out", quickGroup...)
	s.awaitReport(t, "-revenue", latestTotals, f.want)
	s.awaitTrimmed(t, s.topic+"-by-color")
	assert.Contains(t, second.stop(t), "late=0 rejected=0")

	// Records that were sent for other state are never counted into this.
	s.Produce(t, kafkatest.Records(s.topic+"-by-color", 0, "e")...)
	s.start(t, "scale_out", quickGroup...).awaitLog(t, "give this job a new state.kafka.repartition_topic")
}

// awaitTrimmed allows for the markers of transactions that were written after the last watermark.
func (s *site) awaitTrimmed(t *testing.T, topic string) {
	admin := s.Admin(t)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		starts, startsErr := admin.ListStartOffsets(t.Context(), topic)
		ends, endsErr := admin.ListEndOffsets(t.Context(), topic)
		require.NoError(c, errors.Join(startsErr, endsErr))
		require.NotEmpty(c, ends[topic])
		for partition, end := range ends[topic] {
			assert.Positive(c, starts[topic][partition].Offset)
			assert.LessOrEqual(c, end.Offset-starts[topic][partition].Offset, int64(s.partitions))
		}
	}, patience, 4*glance)
}

// awaitSettled waits until a group has shared out a repartition topic too, and has stopped moving partitions.
func (s *shop) awaitSettled(t testing.TB, group string) {
	t.Helper()
	admin := s.Admin(t)
	require.Eventually(t, func() bool {
		groups, err := admin.DescribeGroups(t.Context(), group)
		described := groups[group]
		if err != nil || described.State != "Stable" {
			return false
		}
		assigned, keys := described.AssignedPartitions(), 0
		for topic, partitions := range assigned {
			if len(partitions) != int(s.partitions) {
				return false
			}
			if strings.HasSuffix(topic, "-keys") {
				keys++
			}
		}
		return keys == 1 && len(assigned) > 1
	}, patience, 2*glance)
}
