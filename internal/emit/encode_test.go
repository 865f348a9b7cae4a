package emit_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

func encodeAll(t *testing.T, config engine.Config, send func(*engine.Engine)) (lines []string) {
	encoder := emit.NewEncoder(&config)
	e := newEngine(t, config, func(r *engine.Result) {
		line := encoder.Append(nil, r)
		var decoded struct {
			ID string `json:"window_id"`
		}
		require.NoError(t, json.Unmarshal(line, &decoded))
		require.Equal(t, decoded.ID, string(encoder.AppendID(nil, r)))
		lines = append(lines, string(line))
	})
	send(e)
	e.Flush()
	return lines
}

func TestEncodesAResult(t *testing.T) {
	config := configOf(tumbling(5*time.Minute), "count", "sum")
	config.Names = []string{"orders", "revenue"}
	at := time.Date(2026, 6, 27, 10, 2, 0, 0, time.UTC).UnixNano()
	require.Equal(t, []string{
		`{"window_id":"2026-06-27T10:00:00Z/2026-06-27T10:05:00Z","window_start":"2026-06-27T10:00:00Z","window_end":"2026-06-27T10:05:00Z","orders":0,"revenue":null,"timing":"flush","revision":0}`,
		`{"window_id":"2026-06-27T10:00:00Z/2026-06-27T10:05:00Z/\"eu\"","window_start":"2026-06-27T10:00:00Z","window_end":"2026-06-27T10:05:00Z","key":"eu","orders":1,"revenue":59.70,"timing":"flush","revision":0}`,
	}, encodeAll(t, config, func(e *engine.Engine) {
		e.Apply(eventOf(t, &config, `"eu"`, at, "59.70"))
		e.Apply(eventOf(t, &config, "", at, ""))
	}))
}

func TestEncodesZoneSourceEscapesAndReplacedSessions(t *testing.T) {
	config := configOf(session(time.Second), "count")
	config.Names, config.PerSource, config.Windows.Zone = []string{`a "name"`}, true, time.FixedZone("east", 3600)
	lines := encodeAll(t, config, func(e *engine.Engine) {
		for _, at := range []int64{0, int64(time.Second / 2)} {
			event := eventOf(t, &config, `"a\"\\"`, at, "1")
			event.Source = []byte("7")
			e.Apply(event)
			e.Flush()
		}
	})
	require.Len(t, lines, 2)
	require.JSONEq(t, `{
		"window_id": "1970-01-01T00:00:00Z/1970-01-01T00:00:01.5Z/\"a\\\"\\\\\"/7",
		"window_start": "1970-01-01T01:00:00+01:00", "window_end": "1970-01-01T01:00:01.5+01:00",
		"key": "a\"\\", "source": 7, "a \"name\"": 2, "timing": "flush", "revision": 0,
		"replaces": ["1970-01-01T00:00:00Z/1970-01-01T00:00:01Z/\"a\\\"\\\\\"/7"]
	}`, lines[1])
}

func TestMostBytesIsEnoughForTheLongestCopiedResult(t *testing.T) {
	config := configOf(session(1), "sum", "min")
	config.Windows.Zone = time.FixedZone("west", -5400)
	for value, isCopied := range map[string]bool{"-0.036028797018963967": true, "-36028797018963967": true, "-1e-19": false, "1e30": false} {
		encoder, copies := emit.NewEncoder(&config), windowing.NewResults(config.Windows.Aggregates)
		var line string
		e := newEngine(t, config, func(r *engine.Result) {
			r.Timing, r.Revision = windowing.Correction, math.MaxInt64
			line = string(encoder.Append(nil, r))
			require.Equal(t, isCopied, copies.Append(r.Result), value)
		})
		e.Apply(eventOf(t, &config, `"\"\"\""`, 123_456_788, value))
		e.Flush()

		var copied []string
		for r := range copies.All() {
			result := &engine.Result{Result: r}
			copied = append(copied, string(encoder.Append(nil, result)))
			require.LessOrEqual(t, len(line), encoder.MostBytes(result), line)
		}
		require.Equal(t, isCopied, slices.Equal(copied, []string{line}), value)
	}
}

func TestAnOffsetWithSecondsIsWrittenInUTC(t *testing.T) {
	config := configOf(tumbling(24*time.Hour), "count")
	config.Windows.Zone = time.FixedZone("Monrovia", -2670)
	lines := encodeAll(t, config, func(e *engine.Engine) { e.Apply(eventOf(t, &config, "", int64(time.Hour), "1")) })
	require.Contains(t, lines[0], `"window_start":"1970-01-01T00:44:30Z"`)
}
