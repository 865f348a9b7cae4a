package kafka

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// balancer is the cooperative sticky one, applied to input partitions and key partitions apart.
// Sharing them out together, it would give one process all the parsing and another all the state.
type balancer struct {
	kgo.GroupBalancer
	isRepartitionTopic func(topic string) bool
}

func newBalancer(isRepartitionTopic func(topic string) bool) balancer {
	return balancer{kgo.CooperativeStickyBalancer(), isRepartitionTopic}
}

// MemberBalancer implements kgo.GroupBalancer.
func (b balancer) MemberBalancer(members []kmsg.JoinGroupResponseMember) (kgo.GroupMemberBalancer, map[string]struct{}, error) {
	group, err := kgo.NewConsumerBalancer(b, members)
	return group, group.MemberTopics(), err
}

// Balance implements kgo.ConsumerBalancerBalance.
func (b balancer) Balance(group *kgo.ConsumerBalancer, topics map[string]int32) kgo.IntoSyncAssignment {
	sticky := b.GroupBalancer.(kgo.ConsumerBalancerBalance)
	inputs, keys := map[string]int32{}, map[string]int32{}
	inputCount, keyCount := 0, 0
	for topic, count := range topics {
		if b.isRepartitionTopic(topic) {
			keys[topic], keyCount = count, keyCount+int(count)
		} else {
			inputs[topic], inputCount = count, inputCount+int(count)
		}
	}
	// Where neither kind goes round, some processes would have one of each and others nothing.
	if keyCount == 0 || max(inputCount, keyCount) < len(group.Members()) {
		return sticky.Balance(group, topics)
	}
	plan := group.NewPlan()
	for _, kind := range []map[string]int32{inputs, keys} {
		for member, assigned := range sticky.Balance(group, kind).(*kgo.BalancePlan).AsMemberIDMap() {
			maps.Copy(plan.AsMemberIDMap()[member], assigned)
		}
	}
	return plan
}
