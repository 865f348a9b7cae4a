package queries_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/clitest"
	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/engine"
)

// answer is what Flink 2.2 made of an expression: its type, and its value for each of the samples.
type answer struct {
	SQL, Type string
	Values    []json.RawMessage
}

func flinksAnswers(t *testing.T) []answer {
	texts := lines(clitest.Read(t, "testdata/expressions.jsonl"))
	answers := make([]answer, len(texts))
	for i, text := range texts {
		require.NoError(t, json.Unmarshal([]byte(text), &answers[i]))
	}
	return answers
}

var stringType = regexp.MustCompile(`^(VAR)?CHAR\(\d+\)`)

// spelling gives equal values of a type one text. Floats agree to the digits that Go's and Java's functions share.
func spelling(t *testing.T, typeName string, value json.RawMessage) string {
	text := string(value)
	if text[0] == '"' {
		require.NoError(t, json.Unmarshal(value, &text))
	}
	switch kind, _, _ := strings.Cut(typeName, "("); {
	case string(value) == "null":
		return "NULL"
	case kind == "TIMESTAMP" || kind == "TIMESTAMP_LTZ":
		at, err := time.Parse(time.RFC3339, text)
		if err != nil {
			at, err = time.Parse(time.RFC3339, text+"Z")
		}
		if err == nil {
			return at.UTC().String()
		}
	case kind == "DOUBLE" || kind == "FLOAT":
		number, err := strconv.ParseFloat(text, 64)
		require.NoError(t, err)
		if kind == "FLOAT" {
			return fmt.Sprint(float32(number))
		}
		return fmt.Sprintf("%.14g", number)
	case kind == "DECIMAL":
		if number, ok := new(big.Rat).SetString(text); ok {
			return number.FloatString(38)
		}
	}
	return strconv.Quote(text)
}

func TestExpressionsGiveFlinksTypesAndValues(t *testing.T) {
	table, samples := clitest.Read(t, "testdata/samples.sql"), lines(clitest.Read(t, "testdata/samples.jsonl"))
	for _, flink := range flinksAnswers(t) {
		compiled, err := replay.ParseScript(table + "SELECT " + flink.SQL + " AS v FROM samples")
		require.NoError(t, err, flink.SQL)
		r := newRig(t, *compiled.Config, nil)
		want := []string{stringType.ReplaceAllString(flink.Type, "STRING")}
		got := []string{stringType.ReplaceAllString(r.config.Query.Columns[0].Type.String(), "STRING")}
		for i, sample := range samples {
			want = append(want, spelling(t, flink.Type, flink.Values[i]))
			if verdict := r.apply(r.event("samples", sample)); verdict.Err != nil {
				got = append(got, verdict.Err.Error())
				continue
			}
			var object struct{ V json.RawMessage }
			require.NoError(t, json.Unmarshal([]byte(r.results[len(r.results)-1].json), &object))
			got = append(got, spelling(t, flink.Type, object.V))
		}
		if fmt.Sprint(want) != fmt.Sprint(got) {
			t.Errorf("%s\nFlink: %v\nours:  %v", flink.SQL, want, got)
		}
	}
}

// mayAllocate matches the expressions that take an uncommon path.
var mayAllocate = regexp.MustCompile(strings.Join([]string{
	`\bw\b|^b / d$`,                       // decimals that pass 64 bits
	`^TRY_CAST|^(TO|UNIX)_TIMESTAMP\(s\)`, // texts that do not parse
	`REGEXP_|JSON_QUERY|MD5|SHA|HASH_CODE|HEX\(u|FROM_BASE64|URL`, // results of Go's libraries
	`ARRAY[_<]|= ARRAY|MAP\[|STR_TO_MAP`,                          // collections that are built or compared
	`REPLACE\(u, ''`,
}, "|"))

func TestAQueryOfACommonExpressionAllocatesNothingForARow(t *testing.T) {
	table, samples := clitest.Read(t, "testdata/samples.sql"), lines(clitest.Read(t, "testdata/samples.jsonl"))
	for _, flink := range flinksAnswers(t) {
		if mayAllocate.MatchString(flink.SQL) {
			continue
		}
		settings := compile(t, table+"SELECT "+flink.SQL+" AS v FROM samples")
		event := newRig(t, settings, nil).event("samples", samples[0])
		running, err := engine.New(settings.Engine, false, func(*engine.Result) {})
		require.NoError(t, err)
		assert.Zero(t, testing.AllocsPerRun(5, func() { running.Apply(event) }), flink.SQL)
	}
}
