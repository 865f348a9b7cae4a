package extract

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/extract/timestamp"
	"example.com/tidemark/internal/sql"
)

// sqlColumn words advice in SQL, since a query has neither mappings nor a timestamp_format.
type sqlColumn sql.Field

func identifier(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (c *sqlColumn) readAs(declared, expression string) string {
	return "declare the column as " + declared + ", and read it as " + fmt.Sprintf(expression, identifier(c.Name))
}

func (c *sqlColumn) castOf(text string) string {
	return c.readAs("STRING", "CAST(NULLIF("+text+", '') AS "+c.Type.String()+")")
}

func (c *sqlColumn) replace(pairs ...string) string {
	text, literal := "%s", strings.NewReplacer("'", "''", "%", "%%")
	for pair := range slices.Chunk(pairs, 2) {
		text = "REPLACE(" + text + ", '" + literal.Replace(pair[0]) + "', '" + pair[1] + "')"
	}
	return c.castOf(text)
}

func (c *sqlColumn) moveMinusToFront() string {
	return c.castOf("IF(%[1]s LIKE '%%-', '-' || REPLACE(%[1]s, '-', ''), %[1]s)")
}

func (c *sqlColumn) skip() string { return c.readAs("STRING", "TRY_CAST(%s AS "+c.Type.String()+")") }

// settingAdvice matches the end of a timestamp's error or suspicion, and the format that it names.
var settingAdvice = regexp.MustCompile(`set timestamp_(?:format: (\S+)|format to (unix)|format|(timezone)).*`)

// stampReadings has the column's type and the expression that stand for each timestamp_format.
var stampReadings = map[string][2]string{
	"windows_filetime": {"BIGINT", "TO_TIMESTAMP_LTZ(%s / 10000 - 11644473600000, 3)"},
	"dotnet_ticks":     {"BIGINT", "TIMESTAMPADD(SECOND, %s / 10000000 - 62135596800, TIMESTAMP '1970-01-01 00:00:00.000')"},
	"spreadsheet_days": {"DECIMAL(20, 12)", "TIMESTAMPADD(SECOND, CAST(ROUND(%s * 86400) AS BIGINT), TIMESTAMP '1899-12-30 00:00:00.000')"},
	`"%Y%m%d%H"`:       {"STRING", "TO_TIMESTAMP(%s, 'yyyyMMddHH')"},
	"unix":             {"BIGINT", "TO_TIMESTAMP_LTZ(%s, 0) if it counts seconds, and with 3 for milliseconds"},
	"":                 {"STRING", "TO_TIMESTAMP(%s, 'dd/MM/yyyy HH:mm:ss'), or with the pattern that it has"},
}

// inSQL replaces the setting that a message about a stamp advises.
func (c *sqlColumn) inSQL(message string) string {
	match := settingAdvice.FindStringSubmatch(message)
	if match == nil {
		return message
	}
	advice := "SET 'table.local-time-zone' to a zone that uses it on that date"
	if match[3] == "" {
		reading := stampReadings[cmp.Or(match[1], match[2])]
		advice = c.readAs(reading[0], reading[1])
	}
	return strings.TrimSuffix(message, match[0]) + advice
}

// badColumn adds the likely fix to the reason why a value does not fit its column.
func badColumn(m *mapping, v *value, cause error) error {
	err := fmt.Errorf("%s: %w", m.field, cause)
	if m.column.Type.IsNumeric() && v.isText() && errors.Is(cause, expr.ErrNotNumber) {
		return advised(err, notationAdvice(v.content(), m.column))
	}
	return errors.New(m.column.inSQL(err.Error()))
}

// surveyedRows is how many rows of a query are searched for a stamp with a likelier reading. An export spells all its stamps alike.
const surveyedRows = 16

func (m *mapping) isStampColumn() bool {
	return m.column != nil && m.column.Type.IsTimestamp() && m.way == byPath
}

func (t *readTask) surveyStampColumns() {
	for _, m := range t.plan.mappings {
		var v value
		if !m.isStampColumn() || !t.doc.scanned || !t.lookUpInput(&m.lookup, &v) {
			continue
		}
		format := timestamp.Auto(t.plan.query.zone)
		if nanos, err := format.Parse(v.content()); err == nil {
			t.warnings.checkStamp(m, &v, format, nanos)
		}
	}
}
