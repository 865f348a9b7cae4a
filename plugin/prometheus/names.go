package prometheus

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	overflowLabel      = "overflow"
	maxLabelValueBytes = 1024
)

var (
	wordBoundary = regexp.MustCompile(`([a-z])([A-Z])`)
	notInName    = regexp.MustCompile(`[^a-z0-9]+`)
)

// metricName gives the exported name, and what to divide reported values by.
func metricName(k kind, benthosName string) (name string, perUnit float64) {
	name, perUnit = snakeCase(benthosName), 1
	if k == counter {
		name = strings.TrimSuffix(name, "_total")
	}
	if stem, ok := strings.CutSuffix(name, "_ms"); ok {
		name, perUnit = stem+"_seconds", 1e3
	} else if stem, ok := strings.CutSuffix(name, "_ns"); ok {
		name, perUnit = stem+"_seconds", 1e9
	} else if k == timer { // Benthos timers are in nanoseconds even when the name does not say so.
		name, perUnit = strings.TrimSuffix(name, "_seconds")+"_seconds", 1e9
	}
	if k == counter {
		name += "_total"
	}
	return name, perUnit
}

// snakeCase makes a valid metric or label name of any text.
func snakeCase(text string) string {
	name := strings.ToLower(wordBoundary.ReplaceAllString(text, "${1}_$2"))
	name = notInName.ReplaceAllString(name, "_")
	if name == "" || name[0] <= '9' {
		name = "_" + name
	}
	return name
}

// label is an exported label name and where Benthos puts its value.
type label struct {
	name     string
	position int
}

// sortedLabels renames a label that is reserved or repeated as Prometheus
// does, with the prefix exported_.
func sortedLabels(keys []string) []label {
	taken := map[string]bool{"le": true, "quantile": true, overflowLabel: true}
	labels := make([]label, len(keys))
	for i, key := range keys {
		name := snakeCase(key)
		for taken[name] {
			name = "exported_" + name
		}
		taken[name] = true
		labels[i] = label{name: name, position: i}
	}
	slices.SortFunc(labels, func(a, b label) int { return strings.Compare(a.name, b.name) })
	return labels
}

// valueIn bounds and repairs the value, which may come from a message.
func (l label) valueIn(values []string) string {
	if l.position >= len(values) {
		return ""
	}
	value := values[l.position]
	value = value[:min(len(value), maxLabelValueBytes)]
	if utf8.ValidString(value) {
		return value
	}
	return strings.ToValidUTF8(value, string(utf8.RuneError))
}
