package config_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "example.com/tidemark/plugin"
)

const referencePath = "../../docs/reference.md"

var update = flag.Bool("update", false, "rewrite docs/reference.md")

func TestReferenceIsCurrent(t *testing.T) {
	env := service.GlobalEnvironment()
	page, err := template.New("reference.md.tmpl").
		Funcs(template.FuncMap{"row": row, "trim": strings.TrimSpace}).
		ParseFiles("testdata/reference.md.tmpl")
	require.NoError(t, err)
	var want bytes.Buffer
	window, query := manual(t, env.GetProcessorConfig, "event_window"), manual(t, env.GetBufferConfig, "event_sql")
	var shared []string
	query.Fields = slices.DeleteFunc(query.Fields, func(field service.TemplateDataPluginField) bool {
		isShared := slices.ContainsFunc(window.Fields, func(other service.TemplateDataPluginField) bool { return row(other) == row(field) })
		if isShared && field.Type != "object" {
			shared = append(shared, field.FullName)
		}
		return isShared || field.Type == "object"
	})
	require.NoError(t, page.Execute(&want, map[string]any{
		"Processor":    window,
		"Query":        query,
		"SharedFields": codeList(shared),
		"Buffer":       manual(t, env.GetBufferConfig, "event_window"),
		"EventFile":    manual(t, env.GetScannerConfig, "event_file"),
		"LineChunks":   manual(t, env.GetScannerConfig, "line_chunks"),
	}))

	if *update {
		require.NoError(t, os.WriteFile(referencePath, want.Bytes(), 0o644))
	}
	got, err := os.ReadFile(referencePath)
	require.NoError(t, err)
	assert.Equal(t, want.String(), string(got), "run: go test ./internal/config -update")
}

func TestExamplesInTheSpecLint(t *testing.T) {
	env := service.GlobalEnvironment()
	for _, find := range []finder{env.GetProcessorConfig, env.GetBufferConfig} {
		examples := append(manual(t, find, "event_window").Examples, manual(t, find, "event_sql").Examples...)
		require.Len(t, examples, 2)
		for _, example := range examples {
			assert.NoError(t, env.NewStreamBuilder().SetYAML(example.Config), example.Title)
		}
	}
}

type finder func(name string) (*service.ConfigView, bool)

func manual(t *testing.T, find finder, name string) service.TemplateDataPlugin {
	t.Helper()
	view, found := find(name)
	require.True(t, found, name)
	data, err := view.TemplateData()
	require.NoError(t, err)
	return data
}

// row is a field's line in a table.
func row(field service.TemplateDataPluginField) string {
	meaning := strings.Join(strings.Fields(field.Description), " ")
	if len(field.Options) > 0 {
		meaning += " One of " + codeList(field.Options) + "."
	}
	if len(field.Examples) > 0 {
		meaning += " For example " + codeList(field.Examples) + "."
	}
	fallback := strings.Trim(field.DefaultMarshalled, `"`)
	if fallback != "" {
		fallback = "`" + fallback + "`"
	}
	return fmt.Sprintf("| `%s` | %s | %s |", field.FullName, fallback, strings.ReplaceAll(meaning, "|", `\|`))
}

func codeList[T any](values []T) string {
	spelt := make([]string, len(values))
	for i, value := range values {
		spelt[i] = fmt.Sprintf("`%v`", value)
	}
	return strings.Join(spelt, ", ")
}
