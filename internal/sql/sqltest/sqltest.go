// Package sqltest reads the cases in internal/sql/testdata/flink: each a script, its
// tables' rows, and what Flink 2.2 made of them.
package sqltest

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Case is one folder.
type Case struct {
	Name, Script string
	// Types has the type of each column of the results.
	Types map[string]string
	// Want is Flink's rows, as Comparable spells them.
	Want []string

	files fs.FS
}

// Cases reads each folder.
func Cases(t testing.TB, files fs.FS) (cases []Case) {
	scripts, err := fs.Glob(files, "*/query.sql")
	require.NoError(t, err)
	require.NotEmpty(t, scripts)
	for _, script := range scripts {
		c := Case{Name: path.Dir(script), files: files}
		c.Script = c.read(t, "query.sql")
		require.NoError(t, json.Unmarshal([]byte(c.read(t, "types.json")), &c.Types))
		c.Want = c.Comparable(t, c.Rows(t, "expected"))
		cases = append(cases, c)
	}
	return cases
}

func (c Case) read(t testing.TB, name string) string {
	text, err := fs.ReadFile(c.files, path.Join(c.Name, name))
	require.NoError(t, err)
	return string(text)
}

// Rows gives a table's, in order of arrival.
func (c Case) Rows(t testing.TB, table string) []string { return Lines(c.read(t, table+".jsonl")) }

// Lines leaves out those that are empty.
func Lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// Comparable spells rows so that equal values are equal text, and floats agree to nine digits.
func (c Case) Comparable(t testing.TB, rows []string) (spelt []string) {
	for _, row := range rows {
		var object map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(row), &object))
		values := map[string]string{}
		for name, raw := range object {
			text := string(raw)
			switch kind := c.Types[name]; {
			case text == "null":
			case strings.HasPrefix(kind, "TIMESTAMP"):
				at, err := time.Parse("2006-01-02T15:04:05", strings.Replace(strings.Trim(text, `"Z`), " ", "T", 1))
				require.NoError(t, err)
				text = at.String()
			case kind == "DOUBLE" || kind == "FLOAT":
				number, err := strconv.ParseFloat(text, 64)
				require.NoError(t, err)
				text = fmt.Sprintf("%.9g", float64(float32(number)))
			case strings.HasPrefix(kind, "DECIMAL") && strings.Contains(text, "."):
				text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
			case text[0] == '"':
				require.NoError(t, json.Unmarshal(raw, &text))
				text = strconv.Quote(text)
			}
			values[name] = text
		}
		spelt = append(spelt, fmt.Sprint(values))
	}
	return spelt
}
