package config

import (
	"errors"
	"maps"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"
)

const minimal = `
timestamp_mapping: root = this.at
window: { size: 5m }
watermark: { max_out_of_orderness: 2m }
`

// changed is the minimal config with some top-level fields replaced, or removed by null.
func changed(t *testing.T, changes string) string {
	t.Helper()
	var config, replacements map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(minimal), &config))
	require.NoError(t, yaml.Unmarshal([]byte("{"+changes+"}"), &replacements))
	maps.Copy(config, replacements)
	maps.DeleteFunc(config, func(_ string, value any) bool { return value == nil })
	text, err := yaml.Marshal(config)
	require.NoError(t, err)
	return string(text)
}

// environment has the stock components, and an event_window that cannot be constructed.
func environment(t *testing.T) *service.Environment {
	t.Helper()
	errConstructed := errors.New("lint constructed a component")
	env := service.NewEnvironment()
	require.NoError(t, env.RegisterBatchProcessor("event_window", EventWindow.Spec(Processor),
		func(*service.ParsedConfig, *service.Resources) (service.BatchProcessor, error) {
			return nil, errConstructed
		}))
	require.NoError(t, env.RegisterBatchBuffer("event_window", EventWindow.Spec(Buffer),
		func(*service.ParsedConfig, *service.Resources) (service.BatchBuffer, error) {
			return nil, errConstructed
		}))
	return env
}

func parse(mounting Mounting, config string) (*Config, error) {
	parsed, err := EventWindow.Spec(mounting).ParseYAML(config, nil)
	if err != nil {
		return nil, err
	}
	return Parse(parsed, mounting)
}

// hostLints returns what the host's linter says of a config.
func hostLints(t *testing.T, mounting Mounting, config string) []string {
	t.Helper()
	var fields yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(config), &fields))
	component, err := yaml.Marshal(map[string]*yaml.Node{"event_window": fields.Content[0]})
	require.NoError(t, err)
	lints, err := environment(t).NewComponentConfigLinter().LintYAML(string(mounting), component)
	require.NoError(t, err)
	var messages []string
	for _, lint := range lints {
		messages = append(messages, lint.What)
	}
	return messages
}

// accepted parses a config that lint must pass too.
func accepted(t *testing.T, mounting Mounting, config string) *Config {
	t.Helper()
	require.Empty(t, hostLints(t, mounting, config))
	parsed, err := parse(mounting, config)
	require.NoError(t, err)
	return parsed
}
