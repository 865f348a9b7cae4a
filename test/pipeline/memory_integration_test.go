//go:build integration && linux

package pipeline_test

import "testing"

func TestEachInputUnderOneGiB(t *testing.T) {
	for _, input := range memoryInputs {
		t.Run(input.name, func(t *testing.T) { drillMemory(t, input, 1024) })
	}
}
