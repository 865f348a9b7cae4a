package sql

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/clitest"
)

func TestManyBlocksOfRowsComeOutWholeAndInOrder(t *testing.T) {
	var rows, want strings.Builder
	for i := range 2 * blockValues {
		fmt.Fprintf(&rows, `{"shop":"s%d","ts":"2025-01-01 00:00:00"}`+"\n", i)
		fmt.Fprintf(&want, `{"shop":"s%d","loud":"S%[1]d"}`+"\n", i)
	}
	clitest.InFolder(t, "q.sql", table+"SELECT shop, UPPER(shop) AS loud FROM sales", "sales.jsonl", rows.String())
	got := connectSQL(t, "", "q.sql")
	require.Zero(t, got.Code, got.Stderr)
	require.Equal(t, want.String(), got.Stdout)
}
