package queries_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/clitest"
	"example.com/tidemark/internal/engine"
)

// Each file of testdata/stories has scripts, and after each its steps: a table's name and a row, or
// "flush". Below a step, after two spaces, is all that it must cause. A blank line ends the story.
func TestStories(t *testing.T) {
	for _, name := range []string{"beyond_flink", "failures", "flush", "ttl"} {
		for story := range strings.SplitSeq(strings.TrimSpace(clitest.Read(t, "testdata/stories/"+name+".txt")), "\n\n") {
			title, _, _ := strings.Cut(story, "\n")
			t.Run(name+"/"+strings.TrimPrefix(title, "-- "), func(t *testing.T) {
				end := strings.LastIndex(story, ";\n") + len(";\n")
				script, steps := story[:end], story[end:]+"\n"
				require.Equal(t, steps, tell(newRig(t, compile(t, script), nil), steps))
				require.Equal(t, steps, tell(newRig(t, compile(t, script), map[string]string{}), steps), "with a restart after each step")
			})
		}
	}
}

func tell(r *rig, steps string) string {
	var told strings.Builder
	for _, step := range lines(steps) {
		if strings.HasPrefix(step, "  ") {
			continue
		}
		fmt.Fprintln(&told, step)
		if step == "flush" {
			r.flush()
		} else {
			table, line, _ := strings.Cut(step, " ")
			before := maps.Clone(r.stored)
			if verdict := r.apply(r.event(table, line)); verdict.Outcome == engine.Rejected {
				fmt.Fprintf(&told, "  rejected: %v\n", verdict.Err)
				r.commit()
				require.True(r.t, len(before) == 0 || maps.Equal(before, r.stored), "a rejected row changed the state")
			} else if verdict.Outcome == engine.Late {
				fmt.Fprintln(&told, "  late")
			}
		}
		for _, result := range r.results {
			fmt.Fprintln(&told, " ", result)
		}
		r.results = nil
		if r.stored != nil {
			r.restart()
		}
	}
	return told.String()
}

func (r result) String() string {
	switch {
	case r.cause != "":
		return "failed: " + r.json + " " + r.cause
	case r.isFlushed:
		return "flushed: " + r.json
	}
	return r.json
}

func TestApproximateAggregatesKeepTheirStatedErrors(t *testing.T) {
	const count = 20_000
	r := newRig(t, compile(t, `CREATE TABLE a (n BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' HOUR);
		SELECT APPROX_COUNT_DISTINCT(n) AS users, APPROX_PERCENTILE(n, 0.5) AS p50, APPROX_PERCENTILE(n, 0.99) AS p99
		FROM TABLE(CUMULATE(TABLE a, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '2' MINUTE)) GROUP BY window_start, window_end`), map[string]string{})
	for minute := range 2 {
		for n := range count {
			r.apply(r.event("a", fmt.Sprintf(`{"n":%d,"ts":"2024-03-09 10:0%d:00"}`, 1+n+minute*count, minute)))
		}
		r.restart()
	}
	r.flush()
	require.Len(t, r.results, 2)
	for i, result := range r.results {
		var got struct{ Users, P50, P99 float64 }
		require.NoError(t, json.Unmarshal([]byte(result.json), &got))
		values := float64(count * (i + 1))
		require.InEpsilon(t, values, got.Users, 3*0.0081)
		require.InEpsilon(t, values*0.5, got.P50, 0.01)
		require.InEpsilon(t, values*0.99, got.P99, 0.01)
	}
}
