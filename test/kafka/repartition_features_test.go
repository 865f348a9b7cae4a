package kafka_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/kafkatest"
)

func windowJob(fields ...string) job {
	return job{clicksOnly, `event_window:
    timestamp_mapping: root = this.ts
    watermark: { max_out_of_orderness: 30s, partitions_from: shop }
    ` + strings.Join(fields, "\n    ")}
}

func queryJob(query string) job {
	return job{revenueByCustomer.topics, `event_sql:
    query: |` + shopTables + "\n      " + strings.ReplaceAll(query, "\n", " ") + `
    watermark: { partitions_from: shop }`}
}

func TestARepartitionTopicChangesNoResult(t *testing.T) {
	t.Parallel()
	const hourly = `(SELECT customer, window_start, window_end, COUNT(*) AS n
		FROM TUMBLE(TABLE $, DESCRIPTOR(ts), INTERVAL '1' HOUR) GROUP BY customer, window_start, window_end)`
	for name, j := range map[string]job{
		"sliding, with a check": windowJob(
			"key_mapping: root = [ this.campaign ]", "window: { type: sliding, size: 1h, slide: 20m }", `aggregates:
      - { name: large, type: count, check: this.amount.or(0) > 50 }
      - { name: mean, type: avg, mapping: root = this.amount }
      - { name: last, type: last, mapping: root = this.customer }
      - { name: top, type: top, k: 2, mapping: root = this.customer }`),
		"no key, and lines": windowJob("unarchive: lines", "window: { size: 10m }"),
		"no state":          queryJob(`SELECT id, amount FROM orders WHERE amount > 50 UNION ALL SELECT 0, 0 FROM clicks WHERE campaign = 'ad1';`),
		"over": queryJob(`SELECT id, ts, SUM(amount) OVER (PARTITION BY customer ORDER BY ts
			RANGE BETWEEN INTERVAL '1' HOUR PRECEDING AND CURRENT ROW) AS spent FROM orders;`),
		"window join": queryJob(`SELECT o.customer, o.window_start, o.n AS orders, c.n AS clicks FROM ` +
			strings.Replace(hourly, "$", "orders", 1) + " o JOIN " + strings.Replace(hourly, "$", "clicks", 1) +
			` c ON o.customer = c.customer AND o.window_start = c.window_start AND o.window_end = c.window_end;`),
	} {
		t.Run(name, func(t *testing.T) {
			cluster, _ := kafkatest.Fake(t)
			s := newShop(t, cluster, 3)
			s.createOutputs(t, "many")
			records := append(s.events(s.topic, 0, 3*time.Hour, time.Minute), s.events(s.orders, 0, 3*time.Hour, time.Minute)...)
			records = append(records, s.closing()...)
			s.Produce(t, records...)
			read := len(records)
			if j.topics == clicksOnly {
				read /= 2
			}
			p := s.startYAML(t, j.config("many", repartitioned))
			s.awaitResults(t, "many", s.resultsOfOneProcess(t, j, read))
			p.awaitReceived(t, read)
		})
	}
}

// No later event comes to close the window of the three trips.
func TestReceiversCloseWindowsWithoutAnEvent(t *testing.T) {
	t.Parallel()
	const signals = "  processors: [ { mapping: 'if content().length() < 9 { meta event_window_signal = content().string() }' } ]\nbuffer:"
	for name, settings := range map[string][]string{
		"flush": nil,
		"clock": {window + "window.size=1s", window + "watermark.idle_timeout=2s", window + "watermark.advance_when_idle=true"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, _ := kafkatest.Fake(t)
			s := newSite(t, cluster, 2)
			s.send(t, s.topic, 3, 0)
			if name == "flush" {
				s.Produce(t, kafkatest.Records(s.topic, 0, "flush")...)
			}
			p := s.startYAML(t, strings.Replace(counting, "buffer:", signals, 1), s.repartitioning(settings...)...)
			p.awaitCount(t, 3)
			assert.Contains(t, p.stop(t), "received=3 counted=3")
		})
	}
}

func TestAProcessorSendsCorrectionsThroughARepartitionTopic(t *testing.T) {
	t.Parallel()
	const config = `
http: { address: "${HTTP_ADDRESS}" }
metrics: { prometheus: {} }
input:
  label: trips
  kafka_franz: { seed_brokers: [ "${KAFKA}" ], topics: [ "${TOPIC}" ], consumer_group: corrected, heartbeat_interval: 200ms, checkpoint_limit: 50 }
pipeline:
  processors:
    - event_window:
        timestamp_mapping: root = this.pickup_at
        key_mapping: root = this.color
        window: { size: 1h }
        watermark: { max_out_of_orderness: 5m, partitions_from: trips }
        aggregates:
          - { name: trips, type: count }
          - { name: revenue, type: sum, mapping: root = this.total_amount }
          - { name: tips, type: sum, mapping: root = this.tip_amount }
        emit: { mode: delta }
        state: { kafka: { topic: state, repartition_topic: keys } }
        output: { kafka_franz: { seed_brokers: [ "${KAFKA}" ], topic: "${TOPIC}-deltas" } }
        late: { allowed_lateness: 1h, output: { drop: {} } }
        rejected: { output: { drop: {} } }
output: { drop: {} }
`
	cluster, _ := kafkatest.Fake(t)
	s, f := newSite(t, cluster, 2, "-deltas"), newFleet()
	p := s.startYAML(t, config)
	// The first 20 minutes of the second hour close the first, and the next trips correct it.
	s.Produce(t, s.spread(f.trips(720+240), 2)...)
	s.awaitAResult(t, "-deltas")
	s.Produce(t, s.spread(f.trips(720), 2)...)
	s.closeWindows(t, 2)
	corrections := 0
	for _, r := range s.awaitReport(t, "-deltas", sumOfDeltas, f.want) {
		corrections += min(r.Revision, 1)
	}
	require.Positive(t, corrections)
	assert.Contains(t, p.stop(t), "late=0 rejected=0")
}
