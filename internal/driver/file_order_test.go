package driver_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A count takes the fast path, and a first does not.
func TestPackedEventsCountTowardsTheOrderOfAFile(t *testing.T) {
	var newestFirst, oldTail []string
	for i := range 10 {
		newestFirst = append(newestFirst, at(600-60*i))
	}
	for i := range 20 {
		oldTail = append(oldTail, at(1000+i, `"k":"a"`), at(1000+i, `"k":"b"`))
	}
	for range 6 {
		oldTail = append(oldTail, at(5, `"k":"c"`))
	}
	for want, events := range map[string][]string{"are ordered newest first": newestFirst, "are not in time order": oldTail} {
		for _, aggregate := range []string{"type: count", "type: first, mapping: root = this.t"} {
			cfg := configOf(t, byTime+`window: {size: 10s}, watermark: {max_out_of_orderness: 7m}, key_mapping: root = this.k, aggregates: [{name: n, `+aggregate+`}]`)
			_, advice, _ := strings.Cut(unbroken(t, cfg, events).log(), "The events ")
			assert.Contains(t, advice, want, aggregate)
		}
	}
}
