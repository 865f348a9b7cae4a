//go:build unix

package pipeline_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

const tenBySQL = `query: "CREATE TABLE events (k STRING, t TIMESTAMP_LTZ(3), WATERMARK FOR t AS t);
  SELECT window_start, window_time, COUNT(*) AS ` + "`count`" + ` FROM TUMBLE(TABLE events, DESCRIPTOR(t), INTERVAL '10' SECOND) GROUP BY k, window_start, window_end, window_time"`

func TestASecondStageClosesOnTheSameEventAsTheFirst(t *testing.T) {
	t.Parallel()
	const keyed = tenByTime + ", key_mapping: root = this.k"
	for name, first := range map[string]string{
		"totals":         keyed,
		"an archive":     keyed + ", emit: {archive: lines}",
		"deltas":         keyed + ", emit: {mode: delta, early_every: 2s}",
		"a query":        tenBySQL,
		"a query's rows": tenBySQL + ", emit: {archive: lines}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			directory, in, out := t.TempDir(), newDoor(t), newReceiver(t, nil)
			config := in.input() + fmt.Sprintf("buffer: {%s: {%s}}\n", componentOf(first), first+withState) + asProcessor(`unarchive: lines,
  timestamp_mapping: root = this.window_start, window: {size: 1m}, watermark: {mapping: root = @event_window_complete_until},
  aggregates: [{name: count, type: sum, mapping: root = this.count}], state: {directory: second}`, out.output)
			a, b := `"k":"a"`, `"k":"b"`
			p := run(t, directory, config)
			in.send(p, at(1, a), at(25, b), at(51, a), at(59, b))
			p.requireSuccess(p.terminate())
			assert.Empty(t, out.taken())

			p = run(t, directory, config)
			in.send(p, at(59, a), at(60, a))
			out.await(t, "[0,60)=5 on_time")
			p.requireSuccess(p.terminate())
			assert.Len(t, out.taken(), 1, "no result of the first stage was late")
		})
	}
}
