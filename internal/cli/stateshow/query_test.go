package stateshow

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/sql"
	"example.com/tidemark/internal/testkit/connecttest"
)

func TestTheStateOfAQuery(t *testing.T) {
	t.Parallel()
	const query = "CREATE TABLE orders (`at` TIMESTAMP_LTZ(3), region STRING, WATERMARK FOR `at` AS `at` - INTERVAL '1' HOUR); SELECT region, `at` FROM orders ORDER BY `at`"
	directory, config := filepath.Join(t.TempDir(), "state"), filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil,
		"http: {enabled: false}\ninput: {stdin: {}}\noutput: {stdout: {}}\nbuffer: {event_sql: {query: %q, state: {directory: %q}}}", query, directory), 0o600))
	_, stderr, err := execute(exec.CommandContext(t.Context(), connecttest.Binary(t), "run", config), orders)
	require.NoError(t, err, stderr)

	found := showJSON(t, directory)
	assert.Equal(t, []tableJSON{{"orders", new("2025-06-27T09:09:00Z")}}, found.Tables)
	held := 0
	for _, operator := range found.Operators {
		held += operator.Held
	}
	assert.Equal(t, 4, held)
	_, err = sql.Compile(found.Query)
	require.NoError(t, err, "the query can be put back in a config")

	text := show(t, directory)
	assert.Regexp(t, `orders +2025-06-27T09:09:00Z`, text)
	assert.Regexp(t, `(?i)sort.* 4 +\d+ B`, text)
	assert.NotContains(t, text, "Open windows")

	_, stderr, err = tryShow(t, directory, "--values")
	require.Error(t, err)
	assert.Contains(t, stderr, "only an event_window has named aggregates")
}
