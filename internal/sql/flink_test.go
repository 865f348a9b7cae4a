package sql_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/clitest"
	sqlcommand "example.com/tidemark/internal/cli/sql"
)

func readFile(t testing.TB, path ...string) string {
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(text)
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// comparable spells rows so that equal values are equal text, and floats agree to nine digits.
func comparable(t *testing.T, rows []string, types map[string]string) (spelt []string) {
	for _, row := range rows {
		var object map[string]json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(row), &object))
		values := map[string]string{}
		for name, raw := range object {
			text := string(raw)
			switch kind := types[name]; {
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

// Each case holds a script, its tables' rows, and what Flink 2.2 made of them.
func TestFlinksAnswers(t *testing.T) {
	scripts, err := filepath.Glob("testdata/flink/*/query.sql")
	require.NoError(t, err)
	require.NotEmpty(t, scripts)
	for _, script := range scripts {
		folder := filepath.Dir(script)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			var types map[string]string
			require.NoError(t, json.Unmarshal([]byte(readFile(t, folder, "types.json")), &types))
			want := comparable(t, lines(readFile(t, folder, "expected.jsonl")), types)
			rowsOf := func(table string) []string { return lines(readFile(t, folder, table+".jsonl")) }
			for seed := range uint64(3) {
				r := newRig(t, readFile(t, script))
				for _, column := range r.query.Columns {
					require.Contains(t, types, column.Name)
				}
				got := comparable(t, replay(r, rowsOf, seed), types)
				if r.query.Sorted {
					require.Equal(t, want, got, "seed %d", seed)
				}
				require.ElementsMatch(t, want, got, "seed %d", seed)
			}

			t.Chdir(folder)
			commands := []string{"query.sql", "--batch query.sql"}
			if strings.HasPrefix(filepath.Base(folder), "late-") {
				commands = commands[:1] // In a batch no row is late.
			}
			for _, arguments := range commands {
				outcome := clitest.Run(t, sqlcommand.Command(), "", arguments)
				require.ElementsMatch(t, want, comparable(t, lines(outcome.Stdout), types), "connect sql %s: %s", arguments, outcome.Stderr)
			}
		})
	}
}

// replay gives one table after another for seed 0. Otherwise it mixes them, restarts, and emits in pieces.
func replay(r *rig, rowsOf func(table string) []string, seed uint64) []string {
	rows := map[string][]string{}
	var turns []string
	for _, table := range r.query.Tables {
		rows[table.Name] = rowsOf(table.Name)
		for range rows[table.Name] {
			turns = append(turns, table.Name)
		}
	}
	random := rand.New(rand.NewPCG(seed, 0))
	if seed != 0 {
		random.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
		r.piece = 3 * int(seed)
	}
	for _, table := range turns {
		r.send(table, rows[table][0])
		rows[table] = rows[table][1:]
		if seed != 0 && random.IntN(20) == 0 {
			r.restart()
		}
	}
	return r.finish()
}
