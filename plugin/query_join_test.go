package plugin_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const everyRecentClick = clicksAndOrders + `SELECT o.id, c.campaign FROM orders o LEFT JOIN clicks c
  ON o.customer = c.customer AND c.t BETWEEN o.t - INTERVAL '1' HOUR AND o.t`

func TestTheLogNamesThePartitionThatAJoinWaitsFor(t *testing.T) {
	inPartition := func(partition int, message *service.Message) *service.Message {
		message.MetaSetMut("kafka_partition", partition)
		return message
	}
	for _, query := range []string{attribution, everyRecentClick} {
		synctest.Test(t, func(t *testing.T) {
			p := start(t, asBuffer.running(query, "watermark: {source_mapping: root = @kafka_partition}"))
			p.send(inPartition(2, click(5, "last")))
			for second := 17.0; second < 17+240; second += 5 {
				p.send(inPartition(1, click(second, "more")), inPartition(0, order(second, 1, 5)))
				pass(5 * time.Second)
			}
			assert.Regexp(t, `Orders since \d\d:00:17 wait for clicks/2, silent for 1 min`, strings.Join(p.log.with("wait"), "\n"))
			p.end()
		})
	}
}

func TestARowPastTheLimitOfStateIsRejectedUntilTimeFreesSome(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.running(attribution, "limits: {max_state_bytes: 4KiB}"))
		const orders = 100
		for id := range orders {
			p.send(order(float64(id), id, 5))
		}
		pass(time.Second)
		rejected := len(p.rejections())
		require.Positive(t, rejected)
		assert.Contains(t, p.rejections()[0], "limits.max_state_bytes")

		// A row that there is no room for still moves its table's watermark, or nothing would ever be freed.
		p.send(click(200, "later"), order(201, 201, 5), click(202, "last"), order(203, 203, 5))
		p.end()
		assert.Contains(t, p.rows(), `{"id":203,"campaign":"last"}`)
		assert.Greater(t, len(p.rows()), orders-rejected)
	})
}
