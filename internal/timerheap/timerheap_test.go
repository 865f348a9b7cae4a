package timerheap

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTimersLeaveInTheOrderThatTheyAreDue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var heap Heap[int64]
	var waiting []int64
	for step := range 20_000 {
		isGrowing := step/1000%2 == 0
		if len(waiting) == 0 || (random.IntN(4) > 0) == isGrowing {
			due := []int64{random.Int64N(20) - 10, int64(random.Uint64()), math.MinInt64, math.MaxInt64}[random.IntN(4)]
			heap.Push(Timer[int64]{Due: due, State: &due})
			place, _ := slices.BinarySearch(waiting, due)
			waiting = slices.Insert(waiting, place, due)
			continue
		}
		require.Equal(t, waiting[0], heap.Next())
		timer := heap.Pop()
		require.Equal(t, []int64{waiting[0], waiting[0]}, []int64{timer.Due, *timer.State})
		waiting = waiting[1:]
		require.Len(t, heap, len(waiting))
	}
	require.EqualValues(t, math.MaxInt64, Heap[int64]{}.Next())
}
