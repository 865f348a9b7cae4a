package plugin_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	clicksAndOrders = `
CREATE TABLE clicks (customer STRING, campaign STRING, t TIMESTAMP(3), WATERMARK FOR t AS t, PRIMARY KEY (customer) NOT ENFORCED);
CREATE TABLE orders (id INT, customer STRING, amount INT, t TIMESTAMP(3), WATERMARK FOR t AS t);
`
	attribution = clicksAndOrders + `SELECT o.id, c.campaign FROM orders o LEFT JOIN clicks FOR SYSTEM_TIME AS OF o.t c ON o.customer = c.customer`
	tenSeconds  = ` FROM TUMBLE(TABLE orders, DESCRIPTOR(t), INTERVAL '10' SECOND) GROUP BY window_start, window_end`
	totals      = clicksAndOrders + `SELECT SUM(amount) AS total` + tenSeconds
)

// running mounts an event_sql, with further fields.
func (m mounting) running(query string, fields ...string) string {
	return strings.Replace(m.config, "event_window: {%s", "event_sql: {"+strings.Join(append(fields, "query: "+strconv.Quote(query)), ", "), 1)
}

func onTopic(topic string, message *service.Message) *service.Message {
	message.MetaSetMut("kafka_topic", topic)
	return message
}

func click(seconds float64, campaign string) *service.Message {
	return onTopic("clicks", at(seconds, `"customer":"a"`, `"campaign":"`+campaign+`"`))
}

func order(seconds float64, id, amount int) *service.Message {
	return onTopic("orders", at(seconds, `"customer":"a"`, fmt.Sprintf(`"id":%d,"amount":%d`, id, amount)))
}

func (p *pipeline) rows() (rows []string) {
	for _, message := range p.sink("main").ofKind("result") {
		rows = append(rows, strings.Split(bodyOf(message), "\n")...)
	}
	return rows
}

func (p *pipeline) rejections() (causes []string) {
	for _, message := range p.sink("main").ofKind("rejected") {
		causes = append(causes, message.GetError().Error())
	}
	return causes
}

func TestARowWaitsForBothTablesAndIsLateOnlyByItsOwn(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.running(attribution))
		p.send(order(17, 1, 5), order(30, 2, 5), click(15, "early"))
		pass(time.Second)
		assert.Empty(t, p.rows())

		p.send(click(18, "after"), click(16, "late"))
		pass(time.Second)
		assert.Equal(t, []string{`{"id":1,"campaign":"early"}`}, p.rows())

		p.end()
		results := p.sink("main").ofKind("result")
		require.Len(t, results, 2)
		assert.JSONEq(t, `{"id":2,"campaign":"after"}`, bodyOf(results[1]))
		assert.NotContains(t, metadataOf(results[0]), "event_window_timing")
		assert.Equal(t, "flush", metadataOf(results[1])["event_window_timing"])
		assert.Len(t, p.sink("main").ofKind("late"), 1)
		assert.NotEmpty(t, p.log.with("received=5 counted=4 late=1 rejected=0"))
	})
}

func TestAnIdleTableStopsHoldingTheJoin(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.running(attribution, "watermark: {idle_timeout: 5s}"))
		for second := range 8 {
			p.send(order(float64(second), second, 5))
			pass(time.Second)
		}
		assert.Len(t, p.rows(), 7)
		p.send(click(1, "too late"))
		p.end()
		assert.Len(t, p.sink("main").ofKind("late"), 1)
	})
}

func TestIDsTellEqualRowsApartAndRepeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		idsOfARun := func() (ids []string) {
			p := start(t, asBuffer.running(totals))
			p.send(order(1, 1, 5), signal("flush"), order(2, 2, 5), signal("flush"), order(11, 3, 5))
			p.end()
			assert.Equal(t, []string{`{"total":5}`, `{"total":5}`, `{"total":5}`}, p.rows())
			for _, result := range p.sink("main").ofKind("result") {
				assert.NotContains(t, ids, metadataOf(result)["event_window_id"])
				ids = append(ids, metadataOf(result)["event_window_id"])
			}
			return ids
		}
		first, second := idsOfARun(), idsOfARun()
		assert.Equal(t, first, second)
	})
}

func TestAnArchiveHoldsOnlyFlushedRowsOrNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, asBuffer.running(totals, "emit: {archive: lines}"))
		p.feed.batches <- service.MessageBatch{order(1, 1, 1), order(11, 2, 2), order(21, 3, 3), signal("flush")}
		p.end()
		results := p.sink("main").ofKind("result")
		require.Len(t, results, 2)
		assert.Equal(t, "{\"total\":1}\n{\"total\":2}", bodyOf(results[0]))
		assert.Equal(t, "flush", metadataOf(results[1])["event_window_timing"])
	})
}

func TestARowThatFailsAfterItsEventsIsCountedApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, asBuffer.running(clicksAndOrders+`SELECT 10 / SUM(amount) AS share`+tenSeconds))
		p.send(order(1, 1, 0), order(11, 2, 5))
		p.end()
		assert.Equal(t, []string{`{"share":2}`}, p.rows())
		require.Len(t, p.rejections(), 1)
		assert.Regexp(t, "share.*zero", p.rejections()[0])
		assert.Regexp(t, "counted=2 late=0 rejected=0 .* failed_rows=1", p.log.with("Ledger")[0])
	})
}

func TestAMessageThatIsNoRowIsRejectedWithItsCause(t *testing.T) {
	for _, c := range []struct {
		fields  string
		message *service.Message
		cause   string
	}{
		{"", at(1), "no @kafka_topic to tell its table by: set table_mapping to give one of"},
		{"", onTopic("refunds", at(1)), `cannot use "refunds": the query's tables read only`},
		{"table_mapping: root = this.type", at(1, `"type":"refunds"`), `table_mapping: cannot use "refunds": the query reads no such table`},
		{"", onTopic("orders", text(`[1]`)), "table orders: a row must be a JSON object"},
		{"", onTopic("orders", text(`id,t`)), "is not JSON"},
		{"", onTopic("orders", text(`{"id":1}`)), "column orders.t is missing or null"},
		{"", onTopic("orders", at(1, `"id":"one"`)), `column orders.id: cannot read "one" as INT`},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := start(t, asBuffer.running(attribution, strings.FieldsFunc(c.fields, func(r rune) bool { return r == ';' })...))
			p.send(c.message, click(1, "counted, or not, it keeps the run from failing"))
			p.end()
			assert.Contains(t, p.rejections()[0], c.cause)
		})
	}
}

func TestColumnsComeFromMetadataAndFromStructuredMessages(t *testing.T) {
	const query = `CREATE TABLE events (
  at TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', place BIGINT METADATA FROM 'offset', tenant STRING METADATA,
  address ROW<city STRING>, shout AS UPPER(address.city));
SELECT at, place, tenant, shout FROM events`
	synctest.Test(t, func(t *testing.T) {
		p := start(t, asBuffer.running(query))
		structured := service.NewMessage(nil)
		structured.SetStructured(map[string]any{"address": map[string]any{"city": "oslo"}})
		for _, message := range []*service.Message{text(`{"address":{"city":"oslo"}}`), structured} {
			message.MetaSetMut("kafka_timestamp_ms", int64(1500))
			message.MetaSetMut("kafka_offset", 7)
			message.MetaSetMut("tenant", "north")
			p.send(message)
		}
		p.end()
		const want = `{"at":"1970-01-01T00:00:01.500Z","place":7,"tenant":"north","shout":"OSLO"}`
		assert.Equal(t, []string{want, want}, p.rows())
	})
}

func TestIDsAreKeptForEachTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, asBuffer.running(attribution, "dedupe: {id_mapping: root = this.customer, keep_for: 1h}"))
		p.send(click(1, "first"), order(2, 1, 5), order(3, 2, 5))
		p.end()
		assert.Equal(t, []string{`{"id":1,"campaign":"first"}`}, p.rows())
		assert.NotEmpty(t, p.log.with("duplicate=1"))
	})
}

func TestStateOutlivesAChangeOfLayoutDelayAndProjection(t *testing.T) {
	state := fmt.Sprintf("state: {directory: %q}", t.TempDir())
	p := start(t, asBuffer.running(clicksAndOrders+`SELECT COUNT(*) AS n, SUM(amount) AS total`+tenSeconds, state))
	p.send(order(1, 1, 5))
	p.end()

	delayed := strings.ReplaceAll(clicksAndOrders, "AS t", "AS t - INTERVAL '1' SECOND /* slower */")
	p = start(t, asBuffer.running(delayed+`SELECT 2 * COUNT(*) AS doubled`+tenSeconds, state))
	p.send(order(2, 2, 5), order(10.5, 3, 7), order(3, 4, 5), order(12, 5, 1))
	p.end()
	assert.Equal(t, []string{`{"doubled":6}`}, p.rows())

	p = start(t, asBuffer.running(totals, state, "emit: {on_shutdown: flush}"))
	p.end()
	assert.Equal(t, []string{`{"total":8}`}, p.rows())

	for config, refusal := range map[string]string{
		asBuffer.running(strings.Replace(totals, "'10'", "'20'", 1), state): "this query would misread it",
		asBuffer.with(tenByTime + ", " + state):                             "it is the state of an event_sql",
	} {
		p = start(t, config)
		require.ErrorContains(t, <-p.ended, refusal)
		close(p.feed.batches) // Benthos leaves the input open when a later component fails to build.
	}
}

func TestARowFromTheFutureNamesNoFieldThatAQueryLacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, asBuffer.running(totals))
		p.send(onTopic("orders", service.NewMessage([]byte(`{"t":"2200-01-01 00:00:00"}`))))
		p.end()
		require.Len(t, p.rejections(), 1)
		assert.Contains(t, p.rejections()[0], "fix the sender's clock or how the table reads its time")
	})
}
