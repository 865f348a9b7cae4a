package queries_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var flinkCases = flag.String("flink-cases", "", "a folder in which to write random cases for Flink, and to find its answers")

// The first run writes a folder for each case. Once Flink has put an expected.jsonl there, another run compares it.
func TestRandomQueriesGiveFlinksAnswers(t *testing.T) {
	if *flinkCases == "" {
		t.Skip("needs -flink-cases, and Flink")
	}
	forEachJob(t, *seeds, features{onlyFlink: true}, func(t *testing.T, j *job, random *rand.Rand) {
		if want, e := j.naive(allRows); e.flinkMayDiffer || len(want) == 0 || len(want) > maxResults {
			t.Skip("Flink is known to differ, or the rows are none or too many")
		}
		folder := filepath.Join(*flinkCases, "random-"+filepath.Base(t.Name()))
		j.write(t, folder)
		answer, err := os.ReadFile(filepath.Join(folder, "expected.jsonl"))
		if os.IsNotExist(err) {
			t.Skip("Flink has not answered")
		}
		require.NoError(t, err)
		want := []string{}
		for _, line := range lines(string(answer)) {
			want = append(want, parseRow(t, line).text(j.columns...))
		}
		slices.Sort(want)
		settings := compile(t, j.script)
		j.requireRows(t, want, playCalmly(t, settings, j.interleave(newRig(t, settings, nil), random)).lines())
	})
}
