package expr_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/expr"
)

var (
	money = expr.DecimalOf(5, 2)
	place = expr.RowOf(expr.Field{Name: "city", Type: text}, expr.Field{Name: "zip", Type: expr.Of(expr.Int)})
)

func TestAColumnReadsJSONAndTheStringsOfACSV(t *testing.T) {
	tokyo, err := expr.LoadZone("GMT+09:00")
	require.NoError(t, err)
	for _, c := range []struct {
		expr.Type
		in, out string
	}{
		{bigint, ``, `null`},
		{bigint, `null`, `null`},
		{bigint, `""`, `null`},
		{bigint, `" 12 "`, `12`},
		{bigint, `1.0e3`, `1000`},
		{bigint, `-9223372036854775808`, `-9223372036854775808`},
		{money, `1.005`, `1.01`},
		{money, `"-.5"`, `-0.50`},
		{expr.Of(expr.Float), `1.1`, `1.1`},
		{expr.Of(expr.Double), `1e7`, `1.0E7`},
		{expr.Of(expr.Double), `"-Infinity"`, `"-Infinity"`},
		{expr.Of(expr.Boolean), `"TRUE"`, `true`},
		{text, `""`, `""`},
		{text, `"a\u00e9\n"`, `"aé\n"`},
		{text, `1.50`, `"1.50"`},
		{text, `{ "a": [1, 2] }`, `"{\"a\":[1,2]}"`},
		{expr.Of(expr.Date), `"1500-03-09"`, `"1500-03-09"`},
		{expr.Of(expr.Time), `"07:05"`, `"07:05:00"`},
		{expr.Of(expr.Timestamp), `"1969-12-31 23:59:59.9999"`, `"1969-12-31T23:59:59.999"`},
		{expr.Of(expr.Timestamp), `"2024-03-09T10:00:00Z"`, `"2024-03-09T19:00:00.000"`},
		{expr.Of(expr.TimestampLTZ), `"2024-03-09 10:00:00"`, `"2024-03-09T01:00:00.000Z"`},
		{expr.Of(expr.TimestampLTZ), `1709978405123`, `"2024-03-09T10:00:05.123Z"`},
		{place, `{"zip":"7","other":1}`, `{"city":null,"zip":7}`},
		{expr.ArrayOf(place), `[ {"city":"a,\"]"} , null ]`, `[{"city":"a,\"]","zip":null},null]`},
		{expr.ArrayOf(bigint), `"[]"`, `[]`},
		{expr.MapOf(text, bigint), `{"b":1,"a":2,"b":3}`, `{"a":2,"b":3}`},
	} {
		v, err := expr.NewReader(c.Type, tokyo).JSON([]byte(c.in))
		require.NoError(t, err, c.in)
		assert.Equal(t, c.out, string(c.AppendJSON(nil, v)), "%s as %s", c.in, c.Type)
	}
}

func TestAValueThatDoesNotFitItsColumnIsRefusedWithTheCause(t *testing.T) {
	for _, c := range []struct {
		expr.Type
		in, cause string
	}{
		{expr.Of(expr.Int), `2147483648`, `cannot read "2147483648" as INT: it is out of that type's range`},
		{bigint, `1.5`, "it has a fraction"},
		{bigint, `1e999999999`, "it is not a number"},
		{money, `999.995`, "out of that type's range"},
		{money, `"1,50"`, "it is not a number"},
		{expr.Of(expr.Boolean), `2`, "neither true nor false"},
		{place, `[1]`, "not a JSON object"},
		{place, `{"zip":"x"}`, `field zip: cannot read "x" as INT`},
		{expr.ArrayOf(bigint), `{}`, "not a JSON array"},
	} {
		_, err := expr.NewReader(c.Type, nil).JSON([]byte(c.in))
		assert.ErrorContains(t, err, c.cause)
	}
}

func FuzzWhatIsReadIsWrittenAsJSONThatReadsTheSame(f *testing.F) {
	for _, seed := range []string{`1.25`, `2024-03-09 10:00:00`, `[{"city":"a"}]`, `{"a":[1e2,null]}`} {
		f.Add(seed)
	}
	types := []expr.Type{bigint, money, expr.Of(expr.Double), expr.Of(expr.Date), expr.ArrayOf(place), expr.MapOf(text, expr.ArrayOf(money))}
	f.Fuzz(func(t *testing.T, input string) {
		for _, column := range types {
			reader := expr.NewReader(column, nil)
			v, err := reader.Text([]byte(input))
			if err != nil {
				continue
			}
			written := column.AppendJSON(nil, v)
			require.True(t, json.Valid(written), "%s", written)
			again, err := reader.JSON(written)
			require.NoError(t, err)
			require.Equal(t, v, again)
		}
	})
}
