package aggregate_test

import (
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/expr"
)

const (
	manualPath = "../../../../docs/sql-functions.md"
	manualHead = `# SQL functions

These are the functions and operators of [` + "`event_sql` and `connect sql`" + `](sql.md). Names, types and results are those of Flink 2.2, unless a line says otherwise.

- A function gives NULL if an argument is NULL, unless its line says what it does with one.
- Where Flink would fail the job or wrap an integer, the row is rejected with its column and the cause.
- Functions that read the clock or chance, such as ` + "`NOW` and `RAND`" + `, are refused, so that the same events always give the same rows.

`
)

var update = flag.Bool("update", false, "rewrite docs/sql-functions.md")

func TestTheManualListsTheFunctionsOfTheTables(t *testing.T) {
	want := manualHead + expr.Manual() + aggregate.Manual()
	if *update {
		require.NoError(t, os.WriteFile(manualPath, []byte(want), 0o644))
	}
	got, err := os.ReadFile(manualPath)
	require.NoError(t, err)
	require.Equal(t, want, string(got), "run: go test ./internal/engine/operator/aggregate -update")
}
