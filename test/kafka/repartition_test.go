package kafka_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/testkit/kafkatest"
)

func init() {
	for name, j := range map[string]job{"sessions": sessions, "a distinct count": distinctCustomers, "a join and a window": revenueByCustomer} {
		scenarios["three processes give the results of one for "+name] = func(t *testing.T, c kafkatest.Cluster) { threeEqualOne(t, c, j) }
	}
	scenarios["a slow partition pauses those of other processes"] = slowPartitionPausesTheOthers
	scenarios["an idle partition holds no receiver back"] = idlePartitionHoldsNothingBack
	scenarios["the scale-out example survives a restart and is trimmed"] = scaleOutExample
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
	for _, p := range group {
		assert.Contains(t, p.stop(t), "late=0 rejected=0 duplicate=0")
	}
}

func statusAt(address string) string {
	response, err := http.Get("http://" + address + "/status.json")
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return string(text)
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
	assert.Never(t, func() bool { return sumOf(group, events("counted")) > 3*8000 }, 2*time.Second, glance, "of %d", len(fast))
	named := 0
	for i, p := range group {
		if p.metric("event_window_open_windows") > 0 {
			assert.Contains(t, statusAt(addresses[i]), "waits for "+s.topic+"/2, ")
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
	require.Eventually(t, func() bool { return len(s.Consume(t, s.topic+"-by-color")) == 0 }, patience, 4*glance)
	assert.Contains(t, second.stop(t), "late=0 rejected=0")

	// Records that were sent for other state are never counted into this.
	s.Produce(t, kafkatest.Records(s.topic+"-by-color", 0, "e")...)
	s.start(t, "scale_out", quickGroup...).awaitLog(t, "give this job a new state.kafka.repartition_topic")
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
