package kafka_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/testkit/kafkatest"
)

// shop is a site whose own topic has clicks, and which has a second one of orders.
type shop struct {
	*site
	orders string
	random *rand.Rand
	lastID int
}

var opening = time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)

func newShop(t testing.TB, cluster kafkatest.Cluster, partitions int32) *shop {
	s := &shop{site: newSite(t, cluster, partitions), random: rand.New(rand.NewPCG(3, 4))}
	s.orders = s.topic + "-orders"
	s.CreateTopic(t, s.orders, partitions, nil)
	return s
}

// event has the fields of a click and of an order. It is up to 20 seconds out of order.
func (s *shop) event(topic string, partition int32, since time.Duration) *kgo.Record {
	s.lastID++
	at := opening.Add(since - time.Duration(s.random.IntN(20_000))*time.Millisecond)
	return &kgo.Record{Topic: topic, Partition: partition, Value: fmt.Appendf(nil,
		`{"id":%d,"customer":"c%d","campaign":"ad%d","amount":%d.%02d,"ts":%q}`,
		s.lastID, s.random.IntN(200), s.random.IntN(50), s.random.IntN(100), s.random.IntN(100), at.Format("2006-01-02 15:04:05.000"))}
}

// events has one for each partition of a topic, at each step between two times.
func (s *shop) events(topic string, from, to, step time.Duration) (records []*kgo.Record) {
	for since := from; since < to; since += step {
		for partition := range s.partitions {
			records = append(records, s.event(topic, partition, since))
		}
	}
	return records
}

// closing moves every watermark past all other events. Their customer is in no result that is compared.
func (s *shop) closing() (records []*kgo.Record) {
	for partition := range s.partitions {
		for _, topic := range []string{s.topic, s.orders} {
			records = append(records, kafkatest.Records(topic, partition, `{"id":0,"customer":"closing","ts":"2025-01-01 00:00:00"}`)...)
		}
	}
	return records
}

// A job is the start of a buffer, and the topics that it reads.
type job struct{ topics, buffer string }

const (
	clicksOnly = `"${TOPIC}"`
	shopTables = `
      CREATE TABLE clicks (customer STRING, campaign STRING, ts TIMESTAMP(3),
        WATERMARK FOR ts AS ts - INTERVAL '30' SECOND) WITH ('topic' = '${TOPIC}');
      CREATE TABLE orders (id BIGINT, customer STRING, amount DECIMAL(10, 2), ts TIMESTAMP(3),
        WATERMARK FOR ts AS ts - INTERVAL '30' SECOND) WITH ('topic' = '${TOPIC}-orders');`
	joinThenWindow = shopTables + `
      CREATE VIEW influenced AS SELECT o.customer, o.amount, c.campaign, o.ts FROM orders o LEFT JOIN clicks c
        ON o.customer = c.customer AND c.ts BETWEEN o.ts - INTERVAL '10' MINUTE AND o.ts;
      SELECT customer, window_start, SUM(amount) AS revenue, COUNT(DISTINCT campaign) AS campaigns
      FROM TUMBLE(TABLE influenced, DESCRIPTOR(ts), INTERVAL '1' HOUR) GROUP BY customer, window_start, window_end;`
)

var (
	sessions = job{clicksOnly, `event_window:
    timestamp_mapping: root = this.ts
    key_mapping: root = this.customer
    window: { type: session, gap: 5m }
    watermark: { max_out_of_orderness: 30s, partitions_from: shop }`}
	distinctCustomers = job{clicksOnly, `event_window:
    timestamp_mapping: root = this.ts
    key_mapping: root = this.campaign
    window: { size: 1h }
    aggregates: [ { name: customers, type: distinct_count, mapping: root = this.customer } ]
    watermark: { max_out_of_orderness: 30s, partitions_from: shop }`}
	revenueByCustomer = job{clicksOnly + `, "${TOPIC}-orders"`, `event_sql:
    query: |` + joinThenWindow + `
    watermark: { partitions_from: shop }`}
)

const (
	inMemory      = "emit: { on_shutdown: flush }"
	repartitioned = `state: { kafka: { topic: "${TOPIC}-RUN-state", repartition_topic: "${TOPIC}-RUN-keys" } }`
)

// config names the consumer group, and the topics that are written, after a run.
func (j job) config(run string, fields ...string) string {
	return strings.ReplaceAll(`
http: { address: "${HTTP_ADDRESS}" }
metrics: { prometheus: {} }
input:
  label: shop
  kafka_franz: { seed_brokers: [ "${KAFKA}" ], topics: [ `+j.topics+` ], consumer_group: "${TOPIC}-RUN", session_timeout: 3s, heartbeat_interval: 200ms }
output:
  kafka_franz:
    seed_brokers: [ "${KAFKA}" ]
    topic: ${TOPIC}-RUN-${! @event_window_kind }
    key: ${! @event_window_id.or("") }
buffer:
  `+j.buffer+"\n    "+strings.Join(fields, "\n    "), "RUN", run)
}

func (s *shop) createOutputs(t testing.TB, run string) {
	for _, kind := range []string{"result", "late", "rejected"} {
		s.CreateTopic(t, s.topic+"-"+run+"-"+kind, 1, nil)
	}
}

// resultsOf drops repeats, and fails if one differs from its first copy.
func (s *shop) resultsOf(t testing.TB, run string) (results []string) {
	byID := map[string]string{}
	for _, record := range s.Consume(t, s.topic+"-"+run+"-result") {
		id, result := string(record.Key), string(record.Value)
		if first, seen := byID[id]; seen {
			require.Equal(t, first, result, "two values for one id")
		} else if !strings.Contains(result, "2025-01-01") {
			byID[id], results = result, append(results, result)
		}
	}
	slices.Sort(results)
	return results
}

// resultsOfOneProcess reads so many events with no state and no repartition topic.
func (s *shop) resultsOfOneProcess(t testing.TB, j job, events int) []string {
	s.createOutputs(t, "one")
	p := s.startYAML(t, j.config("one", inMemory))
	p.awaitReceived(t, events)
	require.Contains(t, p.stop(t), "late=0 rejected=0")
	results := s.resultsOf(t, "one")
	require.NotEmpty(t, results)
	return results
}

func (s *shop) awaitResults(t testing.TB, run string, want []string) {
	t.Helper()
	var got []string
	assert.Eventually(t, func() bool {
		got = s.resultsOf(t, run)
		return len(got) >= len(want)
	}, patience, 4*glance)
	require.Len(t, got, len(want))
	for i := range want {
		require.Equal(t, want[i], got[i])
	}
}

func sumOf(processes []*process, metric string) (sum int) {
	for _, p := range processes {
		sum += p.metric(metric)
	}
	return sum
}
