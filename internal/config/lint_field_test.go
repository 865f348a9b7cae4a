package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestALintNamesItsFieldAndLine(t *testing.T) {
	const config = `event_window:
  timestamp_mapping: root = this.at
  timestamp_format: auto
  window:
    size: 5m
    type: tumbling
    timezone: UTC
  watermark:
    scope: global
    max_out_of_orderness: 2m
  aggregates:
    - { name: n, type: count }
  emit:
    archive: none
    on_expiry: false
  limits:
    max_sources: 5
    max_values: 10
`
	for _, c := range []struct {
		right, wrong, field string
		line                int
	}{
		{"format: auto", "format: iso", "timestamp_format", 3},
		{"size: 5m", "size: 5 minutes", "window.size", 5},
		{"type: tumbling", "type: hopping", "window.type", 6},
		{"timezone: UTC", "timezone: Mars", "window.timezone", 7},
		{"timezone: UTC", "slide: 1m", "window.slide", 5},
		{"orderness: 2m", "orderness: -2m", "watermark.max_out_of_orderness", 10},
		{"type: count", "type: sum", "aggregates.0", 12},
		{"on_expiry: false", "on_expiry: maybe", "emit.on_expiry", 15},
		{"max_values: 10", "max_values: 0", "limits.max_values", 18},
		{"scope: global", "scope: source", "watermark.scope", 2},
	} {
		lints, err := environment(t).NewComponentConfigLinter().LintYAML(string(Buffer), []byte(strings.Replace(config, c.right, c.wrong, 1)))
		require.NoError(t, err)
		require.Len(t, lints, 1, c.wrong)
		assert.Contains(t, lints[0].What, c.field)
		assert.Equal(t, c.line, lints[0].Line, c.wrong)
	}
}

// A field that is read, and declared with no rule of its own, would have its problem reported by nobody.
func TestLintRefusesEveryValueThatParseDoes(t *testing.T) {
	for _, path := range fieldPaths() {
		changes := strings.ReplaceAll(path, ".", ": {") + `: "?"` + strings.Repeat("}", strings.Count(path, "."))
		for _, problem := range problemsAlone(path, "?") {
			if path != "window" && !strings.HasPrefix(path, "query") { // Those are event_sql's, and have a test of their own.
				assert.Contains(t, hostLints(t, Buffer, changed(t, changes)), problem)
			}
		}
	}
}
