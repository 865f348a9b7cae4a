package sql_test

import (
	"cmp"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/sql"
)

var (
	sqlBlock = regexp.MustCompile("(?s)```sql\n(.*?)```\n(?:\n```text\n(.*?)\n```)?")
	// operatorNames has the headings that differ from the name of their operator.
	operatorNames = map[string]string{"ORDER BY": "sort", "State": "over"}
)

// The first block declares the tables. Each other is refused as the page says, or
// else uses the operator of its heading, and gives rows.
func TestTheManualsQueries(t *testing.T) {
	text, err := os.ReadFile("../../docs/sql.md")
	require.NoError(t, err)
	page := string(text)
	tables, checked := sqlBlock.FindStringSubmatch(page)[1], 0
	for _, section := range regexp.MustCompile(`\n#+ `).Split(page, -1)[1:] {
		heading, _, _ := strings.Cut(section, "\n")
		for _, block := range sqlBlock.FindAllStringSubmatch(section, -1) {
			checked++
			if refusal := block[2]; refusal != "" {
				_, err := sql.Compile(tables + block[1])
				var mistake *sql.Error
				require.ErrorAs(t, err, &mistake, heading)
				mistake.Line -= strings.Count(tables, "\n")
				require.EqualError(t, mistake, refusal)
				continue
			}
			r := newRig(t, tables+block[1])
			assert.Contains(t, r.query.Explain, strings.ToLower(cmp.Or(operatorNames[heading], heading))+", from")
			assert.NotEmpty(t, replay(r, func(table string) []string { return shopRows[table] }, 1), heading)
		}
	}
	assert.Equal(t, strings.Count(page, "```sql")-1, checked)
}
