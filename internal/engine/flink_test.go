package engine_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

type flinkCase struct {
	Type     windowing.Kind
	Size     int64 `json:"size_ms"`
	Slide    int64 `json:"slide_ms"`
	Offset   int64 `json:"offset_ms"`
	Gap      int64 `json:"gap_ms"`
	Delay    int64 `json:"out_of_orderness_ms"`
	Lateness int64 `json:"allowed_lateness_ms"`
	Sources  []string
}

type flinkEvent struct {
	ID, TS, V int64
	Key, Src  string
}

type flinkResult struct {
	Key, Timing           string
	Start, End, Watermark int64
	Count, Sum, Min, Max  json.Number
}

func readJSON[T any](t *testing.T, folder, name string) (values []T) {
	text, err := os.ReadFile(filepath.Join(folder, name))
	require.NoError(t, err)
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); {
		var value T
		require.NoError(t, decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

func (c flinkCase) config() engine.Config {
	ms := func(n int64) time.Duration { return time.Duration(n) * time.Millisecond }
	config := configOf(windowing.Config{
		Kind: c.Type, Size: period(ms(c.Size)), Slide: period(ms(c.Slide)),
		Gap: ms(c.Gap), Offset: ms(c.Offset), AllowedLateness: ms(c.Lateness),
	}, "count", "sum", "min", "max")
	config.Watermark.Delay, config.Watermark.ExpectedSources = ms(c.Delay), len(c.Sources)
	return config
}

func TestGivesFlinksAnswers(t *testing.T) {
	cases, err := filepath.Glob("../../testdata/flink/*/case.json")
	require.NoError(t, err)
	require.NotEmpty(t, cases)
	for _, path := range cases {
		folder := filepath.Dir(path)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			r, late := newRig(t, readJSON[flinkCase](t, folder, "case.json")[0].config()), []int64{}
			for i, line := range readJSON[flinkEvent](t, folder, "events.jsonl") {
				event := eventOf(&r.config, line.Key, line.TS*1e6, strconv.FormatInt(line.V, 10))
				event.Source = []byte(line.Src)
				if r.Apply(event).Outcome == engine.Late {
					late = append(late, line.ID)
				}
				if i%97 == 0 {
					r.restart()
				}
			}
			r.Flush()

			// Flink does not order the keys that fire together.
			surplus := map[flinkResult]int{}
			for _, got := range r.take() {
				surplus[asFlinkResult(got)]++
			}
			for _, want := range readJSON[flinkResult](t, folder, "results.jsonl") {
				if surplus[want]--; surplus[want] == 0 {
					delete(surplus, want)
				}
			}
			require.Empty(t, surplus, "results that only one of the two gave")
			require.ElementsMatch(t, readJSON[[]int64](t, folder, "late.json")[0], late)
		})
	}
}

func asFlinkResult(r result) flinkResult {
	if r.Timing == windowing.Flush {
		r.Watermark = 0
	}
	return flinkResult{
		r.Key, r.Timing.String(), r.Start / 1e6, r.End / 1e6, r.Watermark / 1e6,
		json.Number(r.Values[0]), json.Number(r.Values[1]), json.Number(r.Values[2]), json.Number(r.Values[3]),
	}
}
