package sql_test

import (
	"fmt"
	"math/bits"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine/operator"
)

const (
	latestClick = `SELECT o.id, c.campaign FROM orders o LEFT JOIN clicks FOR SYSTEM_TIME AS OF o.ts c ON o.customer = c.customer`
	recentClick = latestClick + ` AND c.ts >= o.ts - INTERVAL '2' HOUR`
	paidInTime  = `SELECT o.id, p.id AS payment FROM orders o LEFT JOIN payments p
		ON o.customer = p.customer AND p.ts BETWEEN o.ts AND o.ts + INTERVAL '15' MINUTE`
	paidInTheHour = `SELECT o.id, p.id AS payment FROM ` + hourly + ` o LEFT JOIN TUMBLE(TABLE payments, DESCRIPTOR(ts), INTERVAL '1' HOUR) p
		USING (customer, window_start, window_end)`
)

func TestTheClickAtThreeEarnsTheOrderAtFiveInEveryInterleaving(t *testing.T) {
	for turns := range uint(1 << 6) {
		if bits.OnesCount(turns) != 3 {
			continue
		}
		rows := map[string][]string{
			"clicks": {click("a", "three", "15:00"), click("b", "other", "17:00"), click("a", "six", "18:00")},
			"orders": {order(1, "a", "17:00"), order(2, "b", "17:00:00.001"), order(3, "b", "19:00")},
		}
		r := newRig(t, shop+recentClick)
		var results []string
		for turn := range 6 {
			table := []string{"clicks", "orders"}[turns>>turn&1]
			r.send(table, rows[table][0])
			rows[table] = rows[table][1:]
			results = append(results, values(r.take())...)
			if bothPastFive := len(rows["clicks"]) == 0 && len(rows["orders"]) <= 1; bothPastFive {
				require.NotEmpty(t, results, "%06b", turns)
				require.Equal(t, "1 three", results[0], "%06b", turns)
			} else {
				require.Empty(t, results, "%06b", turns)
			}
		}
		assert.Equal(t, []string{"1 three", "2 other", "3 other"}, append(results, values(r.finish())...))
	}
}

// moveTo brings every table's watermark to a time, with rows that the query drops.
func (r *rig) moveTo(clock string) {
	for _, table := range r.query.Tables {
		r.send(table.Name, `{"ts":`+at(clock)+`}`)
	}
}

// ofCustomers lets moveTo's rows move the watermarks and do nothing else.
const ofCustomers = ` WHERE o.customer IS NOT NULL`

func TestAnIntervalJoinKeepsARowOnlyWhileItCanMatch(t *testing.T) {
	r := newRig(t, shop+paidInTime+ofCustomers)
	r.send("orders", order(1, "a", "10:00"), order(2, "b", "10:00"))
	r.send("payments", payment(7, "a", "10:05"))
	assert.Equal(t, []string{"1 7"}, values(r.take()))

	for _, step := range []struct {
		clock string
		held  int
		rows  []string
	}{{"10:05", 3, nil}, {"10:05:00.001", 2, nil}, {"10:15", 2, nil}, {"10:15:00.001", 0, []string{"2 null"}}} {
		r.moveTo(step.clock)
		assert.Equal(t, step.held, r.held(), step.clock)
		assert.Equal(t, step.rows, values(r.take()), step.clock)
	}
}

func TestAWindowJoinEmitsAndForgetsAtTheWindowsEnd(t *testing.T) {
	r := newRig(t, shop+paidInTheHour+ofCustomers)
	r.send("orders", order(1, "a", "10:00"), order(2, "b", "10:30"))
	r.send("payments", payment(7, "a", "10:45"))
	r.moveTo("10:59:59.999")
	assert.Empty(t, r.take())
	r.moveTo("11:00")
	assert.Equal(t, []string{"1 7", "2 null"}, values(r.take()))
	assert.Zero(t, r.held())
}

func TestWhatLetsAKeysLatestVersionGo(t *testing.T) {
	for _, c := range []struct{ script, lastUse, gone string }{
		{recentClick, "12:00", "12:00:00.001"},
		{"SET 'table.exec.state.ttl' = '2 h';" + latestClick, "11:59:59.999", "12:00"},
	} {
		r := newRig(t, shop+c.script+ofCustomers)
		assert.Empty(t, r.query.Warnings)
		r.send("clicks", click("a", "old", "09:00"), click("a", "new", "10:00"))
		r.moveTo("10:01")
		assert.Equal(t, 1, r.held(), "a newer version has replaced the older")

		r.send("orders", order(1, "a", c.lastUse), order(2, "a", c.gone))
		r.moveTo("12:01")
		assert.Equal(t, []string{"1 new", "2 null"}, values(r.take()))
		assert.Zero(t, r.held())
	}

	r := newRig(t, shop+latestClick+ofCustomers)
	assert.Contains(t, strings.Join(r.query.Warnings, ""), "grows with the keys (customer)")
	assert.Contains(t, r.query.Explain, "grows with the keys")
	r.send("clicks", click("a", "old", "00:00"))
	r.moveTo("23:00")
	r.send("orders", order(1, "a", "23:30"))
	assert.Equal(t, []string{"1 old"}, values(r.finish()))
}

func TestAJoinRefusesARowThatItHasNoRoomFor(t *testing.T) {
	for _, script := range []string{recentClick, paidInTime, paidInTheHour} {
		r := newRig(t, shop+script)
		r.send("orders", order(1, "a", "10:00"))
		r.room = 10
		require.ErrorIs(t, r.offer("orders", order(2, "a", "10:00")), operator.ErrNoRoom)
		assert.Equal(t, []string{"1 null"}, values(r.finish()))
	}
}

func TestARowWithManyPartnersComesOutInPiecesAcrossRestarts(t *testing.T) {
	for _, script := range []string{paidInTime, paidInTheHour} {
		r := newRig(t, shop+script+ofCustomers)
		r.piece = 10
		var want []string
		for id := range 95 {
			r.send("payments", payment(id, "a", "10:05"))
			want = append(want, fmt.Sprintf("1 %d", id))
		}
		r.send("orders", order(1, "a", "10:00"))
		r.moveTo("11:00")
		assert.Equal(t, want, values(r.take()))
		assert.Equal(t, 10, r.largestPiece)
	}
}

func TestAPairThatFailsIsShownWithBothSidesColumns(t *testing.T) {
	r := newRig(t, shop+`SELECT 1 / (o.id - p.id) AS inverse FROM orders o JOIN payments p ON o.ts = p.ts`)
	r.send("orders", order(1, "a", "10:00"))
	r.send("payments", payment(1, "a", "10:00"), payment(2, "a", "10:00"))
	assert.Equal(t, []string{`{"inverse":-1}`}, r.results)
	require.Len(t, r.failed, 1)
	assert.Contains(t, r.failed[0], `{"id":1,"id0":1}: column inverse: division by zero`)
}

func TestAJoinGoesOnUnderAnotherProjection(t *testing.T) {
	r := newRig(t, shop+recentClick)
	r.send("clicks", click("a", "search", "15:00"))
	r.send("orders", order(1, "a", "17:00"))
	selecting := func(columns string) string {
		return shop + strings.Replace(recentClick, "o.id, c.campaign", columns, 1)
	}

	require.ErrorContains(t, r.resumeAs(selecting("o.id, o.amount")), "does not hold amount")
	require.ErrorContains(t, r.resumeAs(shop+strings.Replace(recentClick, "'2'", "'3'", 1)), "differ from the stored query's")
	require.NoError(t, r.resumeAs(selecting("UPPER(c.campaign) AS shout")))
	r.send("orders", order(2, "a", "17:00"))
	require.NoError(t, r.resumeAs(selecting("c.campaign, o.id + 10")))
	assert.Equal(t, []string{"search 11", "search 12"}, values(r.finish()))
}
