package sql_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/sql"
	"example.com/tidemark/internal/sql/sqltest"
)

// Each of these would take years, or all the memory, if nothing stopped it.
func TestAScriptPastALimitIsRefused(t *testing.T) {
	nested := func(open, core, closing string, depth int) string {
		return strings.Repeat(open, depth) + core + strings.Repeat(closing, depth)
	}
	views := func(body string) string {
		text := "CREATE VIEW v0 AS SELECT id FROM orders;"
		for i := range 60 {
			text += fmt.Sprintf("CREATE VIEW v%d AS "+body+";", i+1, i)
		}
		return text + "SELECT id FROM v60"
	}
	doubling := nested("CASE ", "n", " WHEN 1 THEN 1 WHEN 2 THEN 2 END", 60)
	for script, refusal := range map[string]string{
		"SELECT " + strings.Repeat("1,", 100_000):                                                "more than 64000 words",
		strings.Repeat(" ", sql.MaxScriptBytes):                                                  "and the limit is 262144",
		"SELECT " + nested("(", "1", ")", 20_000):                                                "nested more than 64 deep",
		"SELECT " + nested("CASE WHEN TRUE THEN ", "1", " END", 65):                              "nested more than 64 deep",
		"CREATE TABLE t (a " + nested("ARRAY<", "INT", ">", 65) + ")":                            "nested more than 64 deep",
		"SELECT " + strings.Repeat("id + ", 600) + "1 FROM orders":                               "more than 500 operations deep",
		"SELECT " + strings.Repeat("NOT ", 600) + "TRUE FROM orders":                             "more than 500 operations deep",
		views("SELECT id FROM v%[2]d UNION ALL SELECT id FROM v%[2]d"):                           "more than 500 SELECTs",
		"SELECT " + doubling + " FROM (SELECT id AS n FROM orders)":                              "more than 500000 columns and terms",
		"CREATE TABLE t (n INT, m AS " + doubling + "); SELECT n FROM t":                         "more than 500000 columns and terms",
		"SELECT " + nested("(", "(id > 1)", " BETWEEN FALSE AND (id > 2))", 60) + " FROM orders": "more than 500000 columns and terms",
	} {
		_, err := sql.Compile(shop + script)
		assert.ErrorContains(t, err, refusal, "%.80s", script)
	}
}

func TestALongListIsNotADeepOne(t *testing.T) {
	r := newRig(t, shop+"SELECT id FROM orders WHERE "+strings.Repeat("id = 7 OR ", 2000)+"id IN ("+strings.Repeat("8, ", 2000)+"1)")
	r.send("orders", order(1, "a", "10:00"), order(2, "a", "10:00"))
	assert.Equal(t, []string{`{"id":1}`}, r.finish())
}

// Run it with -fuzzminimizetime 0, or it spends its time on shrinking each script that it keeps.
func FuzzCompile(f *testing.F) {
	for _, c := range sqltest.Cases(f, os.DirFS("testdata/flink")) {
		f.Add(c.Script)
	}
	for _, m := range mistakes {
		f.Add(shop + strings.Replace(m.script, "▸", "", 1))
	}
	for _, c := range pasted {
		f.Add(shop + c.script)
	}
	f.Fuzz(checkCompiles)
}

// checkCompiles wants a mistake with a place, or else a query that can be planned, and go on from its own state.
func checkCompiles(t *testing.T, script string) {
	query, err := sql.Compile(script)
	if err != nil {
		var mistake *sql.Error
		require.ErrorAs(t, err, &mistake, script)
		require.Contains(t, mistake.Excerpt, "^", script)
		return
	}
	require.NotEmpty(t, query.Plan(sql.Limits{}))
	_, err = query.Resume(query.Canonical + ";")
	require.NoError(t, err, script)
}

// A fuzzer's bytes seldom parse, so this moves whole words about, and reaches the later steps.
func TestScriptsWithAWordOutOfPlace(t *testing.T) {
	for _, c := range pasted {
		words := strings.Fields(strings.NewReplacer("(", " ( ", ")", " ) ", ",", " , ").Replace(c.script))
		for i := range words {
			changed := slices.Clone(words)
			changed[i] = words[(i*7+3)%len(words)]
			checkCompiles(t, shop+strings.Join(changed, " "))
		}
	}
}
