package sql

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/sql/sqltest"
)

func TestTheCommandGivesFlinksAnswers(t *testing.T) {
	const folder = "../../sql/testdata/flink"
	for _, c := range sqltest.Cases(t, os.DirFS(folder)) {
		t.Run(c.Name, func(t *testing.T) {
			t.Chdir(filepath.Join(folder, c.Name))
			commands := []string{"query.sql", "--batch query.sql"}
			if strings.HasPrefix(c.Name, "late-") {
				commands = commands[:1] // In a batch no row is late.
			}
			for _, arguments := range commands {
				outcome := connectSQL(t, "", arguments)
				require.ElementsMatch(t, c.Want, c.Comparable(t, sqltest.Lines(outcome.Stdout)), "%s: %s", arguments, outcome.Stderr)
			}
		})
	}
}
