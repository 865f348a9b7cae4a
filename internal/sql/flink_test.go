package sql_test

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/sql/sqltest"
)

func TestFlinksAnswers(t *testing.T) {
	for _, c := range sqltest.Cases(t, os.DirFS("testdata/flink")) {
		t.Run(c.Name, func(t *testing.T) {
			for seed := range uint64(3) {
				r := newRig(t, c.Script)
				for _, column := range r.query.Columns {
					require.Contains(t, c.Types, column.Name)
				}
				got := c.Comparable(t, replay(r, func(table string) []string { return c.Rows(t, table) }, seed))
				if r.query.Sorted {
					require.Equal(t, c.Want, got, "seed %d", seed)
				}
				require.ElementsMatch(t, c.Want, got, "seed %d", seed)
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
