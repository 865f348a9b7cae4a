//go:build integration

package kafka_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/tidemark/internal/testkit/kafkatest"
)

func TestOnThreeBrokers(t *testing.T) {
	first := kafkatest.Start(t)
	second, third := first.Join(t, 2), first.Join(t, 3)
	t.Run("the changelog has the input's replication", func(t *testing.T) { changelogIsReplicated(t, first.Cluster) })
	t.Run("too few in-sync replicas are named", func(t *testing.T) { tooFewReplicasAreNamed(t, first.Cluster, third) })
	t.Run("an unclean election", func(t *testing.T) { uncleanElection(t, first.Cluster, second, third) })
}

func siteOn(t *testing.T, cluster kafkatest.Cluster, brokers ...int32) *site {
	s := newSite(t, cluster, 1)
	s.DeleteTopic(t, s.topic)
	s.CreateTopicOn(t, s.topic, brokers, nil)
	return s
}

func changelogIsReplicated(t *testing.T, cluster kafkatest.Cluster) {
	s := siteOn(t, cluster, 1, 2, 3)
	s.send(t, s.topic, 1, 0)
	p := s.startYAML(t, counting, s.inChangelog()...)
	p.awaitReceived(t, 1)
	assert.NotContains(t, p.stop(t), "replication factor")
	topics, err := s.Admin(t).ListTopics(t.Context(), s.topic+"-state")
	require.NoError(t, err)
	assert.Len(t, topics[s.topic+"-state"].Partitions[0].Replicas, 3)

	s.CreateTopicOn(t, s.topic+"-single", []int32{1}, map[string]string{"cleanup.policy": "compact"})
	p = s.startYAML(t, counting, append(s.inChangelog(), window+"state.kafka.topic="+s.topic+"-single")...)
	p.awaitLog(t, `has a replication factor of 1, and its input "`+s.topic+`" has 3`)
}

func tooFewReplicasAreNamed(t *testing.T, cluster kafkatest.Cluster, third *kafkatest.Broker) {
	results, state := siteOn(t, cluster, 1), siteOn(t, cluster, 1)
	needsBoth := map[string]string{"min.insync.replicas": "2", "cleanup.policy": "compact"}
	results.CreateTopicOn(t, results.topic+"-hourly", []int32{1, 3}, needsBoth)
	state.CreateTopicOn(t, state.topic+"-state", []int32{1, 3}, needsBoth)
	processes := map[string]*process{
		results.topic + "-hourly": results.start(t, "topic_to_topic"),
		state.topic + "-state":    state.startYAML(t, counting, state.inChangelog()...),
	}
	third.Stop()
	for _, s := range []*site{results, state} {
		s.send(t, s.topic, 4, 0)
		s.send(t, s.topic, 1, 5)
	}
	for topic, p := range processes {
		cause := fmt.Sprintf("partition 0 of topic %q has too few in-sync replicas (NOT_ENOUGH_REPLICAS): 1 of its 2, and min.insync.replicas is 2", topic)
		require.Eventually(t, func() bool { return strings.Count(p.log(), cause) >= 2 }, patience, glance)

		altered, err := cluster.Admin(t).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "min.insync.replicas", Value: new("1")}}, topic)
		require.NoError(t, errors.Join(err, altered[0].Err))
	}
	results.awaitAResult(t, "-hourly")
	processes[state.topic+"-state"].awaitCount(t, 4)
}

// The third broker has 60 of 100 records when it becomes the leader, and then gets 50 more.
func uncleanElection(t *testing.T, cluster kafkatest.Cluster, second, third *kafkatest.Broker) {
	third.Restart(t)
	s := siteOn(t, cluster, 2, 3)
	s.CreateTopicOn(t, s.topic+"-state", []int32{1}, map[string]string{"cleanup.policy": "compact"})
	s.send(t, s.topic, 60, 0)
	third.Stop()
	s.send(t, s.topic, 40, 0)

	group := func(name string) string { return input + "consumer_group=" + s.topic + name }
	running := s.startYAML(t, counting, inDirectory(t, group("running"), followPartitions)...)
	running.awaitReceived(t, 100)
	stopped := [][]string{inDirectory(t, group("directory"), followPartitions), s.inChangelog(group("changelog"))}
	for _, settings := range stopped {
		p := s.startYAML(t, counting, settings...)
		p.awaitReceived(t, 100)
		p.stop(t)
	}

	second.Stop()
	third.Restart(t)
	elected, err := s.Admin(t).ElectLeaders(t.Context(), kadm.ElectLiveReplica, kadm.TopicsSet{s.topic: {0: {}}})
	require.NoError(t, errors.Join(err, elected[s.topic][0].Err))
	s.send(t, s.topic, 50, 0)
	s.send(t, s.topic, 1, 5)

	for _, p := range []*process{running, s.startYAML(t, counting, stopped[0]...), s.startYAML(t, counting, stopped[1]...)} {
		p.awaitCount(t, 150)
		log := p.stop(t)
		assert.Contains(t, log, "was cut back, as by an unclean leader election: offsets 60 to 99")
		assert.Contains(t, log, "duplicate=0")
	}
}
