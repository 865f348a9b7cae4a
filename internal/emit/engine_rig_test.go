package emit_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

func newEngine(t *testing.T, config engine.Config, onResult func(*engine.Result)) *engine.Engine {
	e, err := engine.New(config, false, onResult)
	require.NoError(t, err)
	return e
}

func configOf(windows windowing.Config, types ...string) engine.Config {
	config := engine.Config{Windows: windows, Names: types}
	for _, name := range types {
		config.Windows.Aggregates = append(config.Windows.Aggregates, windowing.Aggregate{Type: name})
	}
	return config
}

func tumbling(size time.Duration) windowing.Config {
	return windowing.Config{Kind: windowing.Tumbling, Size: windowing.Period{Duration: size}}
}

func session(gap time.Duration) windowing.Config {
	return windowing.Config{Kind: windowing.Session, Gap: gap}
}

// eventOf gives every aggregate the same number. All of them skip an empty one.
func eventOf(t *testing.T, config *engine.Config, key string, at int64, number string) *engine.Event {
	event := &engine.Event{Event: windowing.Event{Time: at, Key: []byte(key)}}
	for _, aggregate := range config.Windows.Aggregates {
		var value windowing.Value
		if number != "" && aggregate.Input() == windowing.InputPresence {
			value = windowing.Present()
		} else if number != "" {
			parsed, err := windowing.ParseDecimal([]byte(number))
			require.NoError(t, err)
			value = windowing.Number(parsed)
		}
		event.Values = append(event.Values, value)
	}
	return event
}
