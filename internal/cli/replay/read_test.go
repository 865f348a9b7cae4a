package replay_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/engine"
)

type namedText struct{ io.ReadCloser }

func (namedText) Name() string { return "events.jsonl" }

// tableOrder notes the table of each row that it is given.
type tableOrder struct {
	takesRuns bool
	tables    []int
	inRuns    int
}

func (o *tableOrder) Events(_ string, events []engine.Event) {
	for _, event := range events {
		o.tables = append(o.tables, event.Table)
	}
}

func (o *tableOrder) Packed(events *engine.Packed, from int) int {
	if !o.takesRuns {
		return from
	}
	count := len(events.Times()) - from
	o.tables, o.inRuns = append(o.tables, slices.Repeat([]int{events.Table}, count)...), o.inRuns+count
	return from + count
}

func (*tableOrder) EndChunk(bool) error { return nil }
func (*tableOrder) EndTable(int)        {}

func TestTablesTakeTheSameTurnsWhetherTheirRowsComeInRunsOrNot(t *testing.T) {
	const columns = " (ts TIMESTAMP(3), n INT, WATERMARK FOR ts AS ts);"
	read := func(to *tableOrder) {
		job, err := replay.ParseScript("CREATE TABLE a" + columns + "CREATE TABLE b" + columns +
			"SELECT a.n FROM a JOIN b ON a.n = b.n AND b.ts BETWEEN a.ts - INTERVAL '1' SECOND AND a.ts WHERE a.n > 0 AND b.n > 0")
		require.NoError(t, err)
		var inputs []replay.Input
		for i, table := range []string{"a", "b"} {
			var text strings.Builder
			random, millis := rand.New(rand.NewPCG(uint64(i), 1)), int64(1_700_000_000_000)
			for range 40_000 {
				if random.IntN(1000) == 0 { // The few rows that are not in a run then do not show how far a table has come.
					millis += 3_600_000
				}
				fmt.Fprintf(&text, `{"ts":%d,"n":1,"padding":%*d}`+"\n", millis, 200, 0)
			}
			inputs = append(inputs, replay.Input{Table: table, Files: []replay.File{namedText{io.NopCloser(strings.NewReader(text.String()))}}})
		}
		_, err = job.Read(inputs, to)
		require.NoError(t, err)
	}
	oneByOne, inRuns := tableOrder{}, tableOrder{takesRuns: true}
	read(&oneByOne)
	read(&inRuns)
	require.Greater(t, inRuns.inRuns, 60_000)
	require.True(t, slices.Equal(oneByOne.tables, inRuns.tables))
}
