package sql

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/clitest"
)

// selectFrom reads a CSV of one row for each cell, in the column v.
func selectFrom(t *testing.T, declared, expression string, cells ...string) clitest.Outcome {
	clitest.InFolder(t, "q.sql", fmt.Sprintf("CREATE TABLE t (v %s); SELECT %s AS v FROM t", declared, expression))
	file := "id;v\n"
	for _, cell := range cells {
		file += "1;" + cell + "\n"
	}
	return connectSQL(t, file, "q.sql --table t=- --output-format csv")
}

var columnAdvice = regexp.MustCompile("declare the column as (.*?), and read it as (.*?\\))(?:\\.?\n|;|, or|, but| if)")

func TestFollowingAdviceOnAColumnGivesTheRightValue(t *testing.T) {
	for _, c := range []struct{ declared, cell, want string }{
		{"DECIMAL(10, 2)", "(3.10)", "-3.10"},
		{"DECIMAL(10, 2)", "3.10-", "-3.10"},
		{"DECIMAL(10, 2)", "−3.10", "-3.10"},
		{"DECIMAL(10, 2)", "1,250.00", "1250.00"},
		{"DECIMAL(10, 2)", "1.250,5", "1250.50"},
		{"DOUBLE", "12,5", "12.5"},
		{"INT", "5%", "5"},
		{"INT", "n/a", ""},
		{"TIMESTAMP(3)", "04/03/2024 10:00:00", "2024-03-04T10:00:00.000"},
		{"TIMESTAMP(3)", "133540200000000000", "2024-03-04T10:00:00.000Z"},
		{"TIMESTAMP(3)", "638451432000000000", "2024-03-04T10:00:00.000"},
		{"TIMESTAMP(3)", "2024030410", "2024-03-04T10:00:00.000"},
		{"TIMESTAMP(3)", "45355.416666667", "2024-03-04T10:00:00.000"},
		{"TIMESTAMP_LTZ(3)", "90", "1970-01-01T00:01:30.000Z"},
	} {
		told := selectFrom(t, c.declared, "v", c.cell).Stderr
		assert.NotRegexp(t, "timestamp_format|mapping", told)
		advice := columnAdvice.FindStringSubmatch(told)
		require.NotNil(t, advice, told)
		got := selectFrom(t, advice[1], advice[2], c.cell, "")
		assert.Equal(t, "v\n"+c.want+"\n\n", got.Stdout, "%s%s", told, got.Stderr)
		assert.Zero(t, got.Code, got.Stderr)
	}
}

func TestAColumnThatIsNotTextRejectsItsRow(t *testing.T) {
	got := selectFrom(t, "STRING", "v", "caf\xe9", "café")
	assert.Equal(t, "v\ncafé\n", got.Stdout)
	assert.Regexp(t, "Rejected line 2: column t.v: .* encoding", got.Stderr)
}

func TestAHeaderInAnotherCaseIsNamed(t *testing.T) {
	assert.Contains(t, selectFrom(t, "STRING, ID INT", "ID", "a").Stderr, "name the column `id`")
}
