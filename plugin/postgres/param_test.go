package postgres

import (
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func batchOf(documents ...string) service.MessageBatch {
	batch := make(service.MessageBatch, len(documents))
	for i, document := range documents {
		batch[i] = service.NewMessage([]byte(document))
	}
	return batch
}

func mappedStatement(t *testing.T, mapping string) statement {
	t.Helper()
	args, err := bloblang.Parse(mapping)
	require.NoError(t, err)
	return statement{args: args, queryField: fieldQuery, argsField: fieldArgsMapping}
}

func TestValuesAreSpeltForTheirParameter(t *testing.T) {
	var (
		numeric = paramType{oid: pgtype.NumericOID}
		bigint  = paramType{oid: pgtype.Int8OID}
		text    = paramType{oid: pgtype.TextOID}
		jsonb   = paramType{oid: pgtype.JSONBOID}
		texts   = paramType{oid: pgtype.TextOID, array: true}
	)
	for name, tc := range map[string]struct {
		param          paramType
		document, expr string
		want           any
	}{
		"decimal beyond 2^53":      {numeric, `9007199254740993.10`, "this", "9007199254740993.10"},
		"computed float":           {numeric, `1`, "this / 4", "0.25"},
		"whole decimal as integer": {bigint, `9007199254740993.00`, "this", "9007199254740993"},
		"exponent as integer":      {bigint, `1e3`, "this", "1000"},
		"fraction is not rounded":  {bigint, `2.5`, "this", "2.5"},
		"overflow is not wrapped":  {bigint, `1e19`, "this", "1e19"},
		"missing field":            {texts, `{}`, "this.replaces", nil},
		"empty string":             {text, `""`, "this", ""},
		"object as text":           {text, `{"a":"<b>"}`, "this", `{"a":"<b>"}`},
		"number string in JSON":    {jsonb, `"1"`, "this", `"1"`},
		"JSON text in JSON":        {jsonb, `{"a":1.50}`, "this.string()", `{"a":1.50}`},
		"formatted JSON":           {jsonb, `1`, "this.format_json()", `1`},
		"awkward elements":         {texts, `["a/\"eu\"","b\\,","NULL",null]`, "this", `{"a/\"eu\"","b\\,","NULL",NULL}`},
		"empty list":               {texts, `[]`, "this", `{}`},
	} {
		t.Run(name, func(t *testing.T) {
			bound, err := mappedStatement(t, "root = [ "+tc.expr+" ]").bind(batchOf(tc.document), []paramType{tc.param})
			require.NoError(t, err)
			var want []byte
			if tc.want != nil {
				want = []byte(tc.want.(string))
			}
			assert.Equal(t, [][][]byte{{want}}, bound)
		})
	}
}

func TestBadArgumentsNameTheFieldAndCause(t *testing.T) {
	types := []paramType{{oid: pgtype.TimestamptzOID}, {oid: pgtype.TextOID, array: true}}
	for mapping, want := range map[string]string{
		`root = this`:                    "expected a list of values",
		`root = "text"`:                  "expected a list of values",
		`root = deleted()`:               "the root was deleted",
		`root = [ null ]`:                "length is 1, but the query takes 2",
		`root = [ 20260304, null ]`:      "$1: the number 20260304 is not a time",
		`root = [ null, true ]`:          "$2: an array needs a list",
		`root = [ throw("boom"), null ]`: "boom",
	} {
		_, err := mappedStatement(t, mapping).bind(batchOf(`{}`), types)
		require.ErrorContains(t, err, "args_mapping, message 1 of 1: ", mapping)
		require.ErrorContains(t, err, want, mapping)
	}

	_, err := statement{queryField: fieldQuery, argsField: fieldArgsMapping}.bind(batchOf(`{}`), types)
	require.EqualError(t, err, "query has parameters, so set args_mapping")
}
