//go:build integration && linux

package pipeline_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachInputUnderOneGiB(t *testing.T) {
	for _, input := range memoryInputs {
		t.Run(input.name, func(t *testing.T) { drillMemory(t, input, 1024) })
	}
}

func TestStateLessThanDoublesTheMemoryOfALongFiring(t *testing.T) {
	const keys, day = 1000, 86400
	var events []string
	for key := range keys {
		events = append(events, at(0, fmt.Sprint(`"k":`, key)))
	}
	peakWith := func(state string) int {
		p := run(t, t.TempDir(), fromStdin+asBuffer(byTime+"key_mapping: root = this.k, window: {size: 1m}, "+
			"watermark: {max_out_of_orderness: 0s}, emit: {empty_for: 1d, on_shutdown: flush}"+state, "{drop: {}}"))
		peak := watchPeak(p)
		p.write(append(events, at(day, `"k":0`))...)
		peakMiB := <-peak
		p.requireSuccess(p.wait())
		assert.Equal(t, keys*1440+1, booked(p, "results"))
		return peakMiB
	}
	inMemory, stored := peakWith(""), peakWith(withState)
	t.Logf("peak %d MiB with state, and %d MiB without", stored, inMemory)
	assert.Less(t, stored, 2*inMemory)
}
