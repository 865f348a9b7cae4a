package kafka_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/kafkatest"
)

func init() { scenarios["aggregates change under a changelog"] = aggregatesChangeUnderAChangelog }

func aggregatesChangeUnderAChangelog(t *testing.T, cluster kafkatest.Cluster) {
	const (
		count     = "{ name: count, type: count }"
		customers = "{ name: customers, type: distinct_count, mapping: root = this.customer }"
		last      = "{ name: last, type: last, mapping: root = this.customer }"
		first     = "{ name: first, type: first, mapping: root = this.customer }"
	)
	s := newShop(t, cluster, 1)
	s.createOutputs(t, "changed")
	start := func(aggregates ...string) *process {
		return s.startYAML(t, job{clicksOnly, `event_window:
    timestamp_mapping: root = this.ts
    window: { size: 1h }
    watermark: { max_out_of_orderness: 0s, partitions_from: shop, scope: source }
    state: { kafka: { topic: "${TOPIC}-state" } }`}.config("changed", "aggregates: [ "+strings.Join(aggregates, ", ")+" ]"))
	}
	click := func(customer, clock string) {
		s.Produce(t, kafkatest.Records(s.topic, 0, `{"customer":"`+customer+`","ts":"2024-03-04 `+clock+`:00"}`)...)
	}
	click("a", "10:10")
	click("b", "10:20")
	p := start(count, first, customers)
	p.awaitReceived(t, 2)
	p.stop(t)

	p = start(customers, last, count)
	p.awaitLog(t, "It is whole in every window that starts at or after 2024-03-04T11:00:00Z")
	p.kill() // The changelog may have either list.

	click("a", "10:30")
	click("c", "11:10")
	click("d", "12:00")
	start(last, count, customers)
	require.Eventually(t, func() bool { return len(s.resultsOf(t, "changed")) == 2 }, patience, glance)
	results := s.resultsOf(t, "changed")
	assert.Contains(t, results[0], `"last":null,"count":3,"customers":2,"timing"`)
	assert.Contains(t, results[1], `"last":"c","count":1,"customers":1,"timing"`)
}
