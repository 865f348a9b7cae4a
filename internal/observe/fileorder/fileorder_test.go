package fileorder

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

type event struct {
	stamp      int64
	key, other byte
}

func TestOrders(t *testing.T) {
	for _, count := range []int{40, 1000, 50_000} {
		random := rand.New(rand.NewPCG(uint64(count), 0))
		var arrived []event
		for i := range count {
			arrived = append(arrived, event{int64(100*i - random.IntN(count)), byte(random.IntN(5)), byte(i % 2)})
		}
		sortedBy := func(field func(event) byte) []event {
			return slices.SortedStableFunc(slices.Values(arrived), func(a, b event) int { return cmp.Compare(field(a), field(b)) })
		}
		reversed := slices.Clone(arrived)
		slices.Reverse(reversed)
		for name, c := range map[string]struct {
			events []event
			want   Order
		}{
			"as they arrived":   {arrived, ByArrival},
			"one wrong clock":   {append([]event{{stamp: 1 << 60}}, arrived...), ByArrival},
			"newest first":      {reversed, NewestFirst},
			"by key":            {sortedBy(func(e event) byte { return e.key }), ByKey},
			"by another column": {sortedBy(func(e event) byte { return e.other }), Restarting},
			"too few":           {reversed[:2], ByArrival},
		} {
			var d Detector
			for _, e := range c.events {
				d.See(e.stamp, []byte{e.key})
			}
			assert.Equal(t, c.want, d.Order(), "%s, %d events", name, count)
		}
	}
}

func TestStampsInRunsAreSampledAsThoseThatComeOneByOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var oneByOne, inRuns Detector
	for range 200 {
		stamps := make([]int64, random.IntN(60))
		for i := range stamps {
			stamps[i] = random.Int64()
			oneByOne.See(stamps[i], nil)
		}
		inRuns.SeeStamps(stamps)
		assert.Equal(t, oneByOne, inRuns)
	}
}
