package extract

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	noon = "2026-03-04T12:00:00Z"
	ts   = `"ts":"` + noon + `"`
)

func TestEveryFieldIsRead(t *testing.T) {
	s := settings{
		timestamp: "root = this.ts", key: "root = this.user.name", source: "root = @device", id: "root = this.ids.1",
		watermark: "root = this.mark", arrival: "root = @arrived", offset: "root = @offset", partition: `root = meta("partition")`,
		aggregates: []agg{{kind: "count"}, {kind: "sum", value: "this.amount"}, {kind: "last", value: "this.amount"}, {kind: "top", value: "this.amount"}},
	}
	message := text(`{`+ts+`,"user":{"name":"ada"},"ids":[1,9007199254740993],"mark":1772625599,"amount":59.70}`,
		"device", 7, "arrived", int64(1772625601000), "offset", "12", "partition", 3)
	assert.Equal(t, event{
		time: noon, declared: "2026-03-04T11:59:59Z", arrival: "2026-03-04T12:00:01Z",
		key: `"ada"`, source: "7", id: "9007199254740993", position: `"3":12`,
		values: []string{present, number(t, "59.70"), asJSON("59.70"), asJSON("59.7")},
	}, s.one(t, message))
	assert.False(t, message.HasStructured(), "the message is left as it was")
}

func TestEqualKeysHaveOneSpelling(t *testing.T) {
	for want, spellings := range map[string][]string{
		`1`:                    {`1`, `1.0`, `1e0`, `10E-1`},
		`0`:                    {`0`, `-0`, `-0.0`, `0e5`},
		`"1"`:                  {`"1"`, `"\u0031"`},
		`"é/😀\n\u0001<"`:       {`"é/😀\n\u0001<"`, `"\u00E9\/\ud83d\ude00\u000a\u0001\u003c"`},
		`null`:                 {`null`},
		`"null"`:               {`"null"`},
		`""`:                   {`""`},
		`18446744073709551617`: {`18446744073709551617`, `1.8446744073709551617e19`},
		`{"a":[],"b":[1,{}]}`:  {`{"b":[1.0, {}], "a":[ ]}`, `{"a":1,"\u0061":[],"b":[1,{}]}`},
	} {
		for _, spelling := range spellings {
			assert.Equal(t, want, settings{key: "this.k"}.one(t, text(`{"k":`+spelling+`}`)).key, spelling)
		}
	}
}

func TestTypesSurviveBloblang(t *testing.T) {
	file := func(mapping string) string {
		path := filepath.Join(t.TempDir(), "key.blobl")
		require.NoError(t, os.WriteFile(path, []byte(mapping), 0o600))
		return "from " + strconv.Quote(path)
	}
	for mapping, want := range map[string]string{
		`root = null`:                                            `null`,
		`root = "nu" + "ll"`:                                     `"null"`,
		"let n = this.n\nroot = $n.string()":                     `"123"`,
		"let n = this.n\nroot = $n # comment\n":                  `123`,
		"# comment\nthis.n.string() # more\n":                    `"123"`,
		"root.b = 1\nroot.a = this.nothing":                      `{"a":null,"b":1}`,
		"map m { root = this + 1 }\nroot = this.n.apply(\"m\")":  `124`,
		"if this.n > 1 { root = \"null\" }":                      `"null"`,
		`if this.n > 1 { "null" }`:                               `"null"`,
		`if this.n < 1 { "x" }`:                                  `null`,
		`root = if false { 1 }`:                                  `null`,
		`let unused = 1`:                                         `null`,
		`root = deleted()`:                                       `null`,
		`root = []`:                                              `[]`,
		`root = 0.1 + 0.2`:                                       `0.30000000000000004`,
		`root = this.n / 10`:                                     `12.3`,
		`root = content().slice(0, 1)`:                           `"{"`,
		`root = "e9".decode("hex")`:                              `"\u00e9"`,
		`root = "e8".decode("hex").string()`:                     `"\u00e8"`,
		`root = "` + noon + `".ts_parse("2006-01-02T15:04:05Z")`: `"` + noon + `"`,
		file("root = this.n.string()"):                           `"123"`,
		file("root = [this.n, @m]"):                              `[123,"x"]`,
		file("let unused = 1"):                                   `null`,
	} {
		got := settings{key: mapping}.one(t, text(`{"n":123}`, "m", "x"))
		assert.Equal(t, want, got.key+got.err, mapping)
	}
}

func TestMetadataKeepsItsType(t *testing.T) {
	for want, held := range map[string]any{
		`"\u00ff"`: "\xff", `"\u00fe"`: []byte("\xfe"), `"ÿ"`: "ÿ", `7`: uint8(7), `18446744073709551615`: uint64(math.MaxUint64),
		`0.1`: float32(0.1), `true`: true, `["a"]`: []string{"a"}, `null`: nil,
	} {
		assert.Equal(t, want, settings{key: "@k"}.one(t, text("not JSON", "k", held)).key)
	}
	assert.Contains(t, settings{key: "@k"}.one(t, text("x", "k", math.NaN())).err, `key_mapping: cannot use "NaN": not a number`)
}

func TestAggregateValues(t *testing.T) {
	s := settings{aggregates: []agg{{kind: "sum", value: "this.v"}, {kind: "count", value: "this.v"}, {kind: "collect", value: "this.v"}}}
	for content, want := range map[string][]string{
		`{}`:             {skipped, skipped, skipped},
		`{"v":null}`:     {skipped, skipped, skipped},
		`{"v":""}`:       {skipped, skipped, skipped},
		`{"v":" "}`:      {skipped, present, asJSON(`" "`)},
		`{"v":" +5.0 "}`: {number(t, "5.0"), present, asJSON(`" +5.0 "`)},
		`{"v":1e3}`:      {number(t, "1000"), present, asJSON(`1000`)},
		`{"v":0}`:        {number(t, "0"), present, asJSON(`0`)},
	} {
		assert.Equal(t, want, s.one(t, text(content)).values, content)
	}
	for v, want := range map[string]string{
		`"12,50"`: `cannot use "12,50": not a number: for a decimal comma, add .or("").string().replace_all(",", ".") to`, `"1.234,50"`: "only if no value has a decimal point", `"1,234.50"`: "thousands separators", `"1,234"`: "thousands or decimals",
		`"$5"`: "currency", `"NaN"`: "to skip such values", `true`: "count with a check", `[1]`: "one field or element",
		`1e999999999`: "past the limit", `"` + strings.Repeat("9", 401) + `"`: `999"...: past the limit of 400 digits`,
	} {
		got := s.one(t, text(`{"v":`+v+`}`))
		assert.Contains(t, got.err, "aggregates.sum.mapping: ")
		assert.Contains(t, got.err, want)
		assert.Empty(t, got.values)
	}
}

func TestCheckGuardsItsMapping(t *testing.T) {
	s := settings{aggregates: []agg{{kind: "sum", value: "this.v", check: "this.paid"}, {kind: "count", check: "this.paid != true"}}}
	assert.Equal(t, []string{number(t, "2"), skipped}, s.one(t, text(`{"paid":true,"v":2}`)).values)
	assert.Equal(t, []string{skipped, present}, s.one(t, text(`{"paid":false,"v":"n/a"}`)).values)
	assert.Contains(t, s.one(t, text(`{"paid":"true"}`)).err, `aggregates.sum.check: cannot use "true": a check must give true or false`)
	assert.Contains(t, s.one(t, text(`{}`)).err, `cannot use null`)
}

func TestTimes(t *testing.T) {
	s := settings{timestamp: "this.ts", format: "%d/%m/%Y", watermark: "this.mark", arrival: "@at"}
	assert.Equal(t, event{time: "2026-03-04T00:00:00Z", arrival: noon}, s.one(t, text(`{"ts":"04/03/2026","mark":null}`, "at", noon)))
	assert.Equal(t, "2026-03-03T00:00:00Z", s.one(t, text(`{"ts":"04/03/2026","mark":"03/03/2026"}`, "at", noon)).declared)
	assert.Contains(t, s.one(t, text(`{"ts":"04/03/2026"}`)).err, `watermark.arrival_mapping: "@at" is missing`)

	at := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	assert.Equal(t, noon, s.one(t, tree(map[string]any{"ts": at}, "at", at)).time)
	assert.Contains(t, s.one(t, tree(map[string]any{"ts": time.Time{}})).err, "outside the range")
	assert.Equal(t, "2026-03-04T12:00:00.123Z", settings{timestamp: "this.ts.number()"}.one(t, text(`{"ts":1772625600.123}`)).time)
	assert.Contains(t, settings{timestamp: "this.ts", format: "%Y-%M-%d"}.one(t, text(`{}`)).err, "timestamp_format: the pattern")
}

func TestRejectionsNameFieldValueAndCause(t *testing.T) {
	s := settings{timestamp: "root = this.ts", key: "this.k", source: "this.s", id: "this.id", maxBytes: 1 << 16}
	for content, want := range map[string]string{
		"oops\x1b[0m":                 `timestamp_mapping: the event "oops\x1b[0m" is not JSON (unexpected "o" at byte 1)`,
		`{"time":1,"k":2}`:            `timestamp_mapping: "root = this.ts" is missing, null or empty; the event's fields are "k, time"`,
		`[{` + ts + `}]`:              "the event is an array",
		`{"ts":"03/04/2026"}`:         `timestamp_mapping: cannot use "03/04/2026": not a timestamp with one reading: set timestamp_format`,
		`{"ts":true}`:                 "a timestamp is a string or a number",
		`{` + ts + `}`:                `watermark.source_mapping: "this.s" is missing`,
		`{` + ts + `,"s":1}`:          `dedupe.id_mapping: "this.id" is missing`,
		`{` + ts + `,"s":1,"id":""}`:  `dedupe.id_mapping: "this.id" is missing`,
		`{` + ts + `,"k":[1e401]}`:    `key_mapping: cannot use "[1e401]": past the limit`,
		`{` + ts + ",\"k\":\"\xe9\"}": "not UTF-8",
		"{}\n{}\n":                    "set unarchive: lines",
		"{}\r{}":                      "CR alone",
		"ts,user,amount":              "event_file scanner",
		"\xff\xfe{\x00}\x00":          "UTF-16",
		"\x00{\x00}":                  "UTF-16",
		"\x1f\x8b\x08\x00":            "gzip",
		`{` + ts + `,"k":"` + strings.Repeat("k", maxNameBytes) + `"}`: `kkk"...: longer than the limit of 16384 bytes`,
		`{` + ts + `,"k":[` + strings.Repeat("1e400,", 50) + `1]}`:     "longer than the limit",
		strings.Repeat("[", 1000):                                      "nested deeper than the limit of 128",
		strings.Repeat("x", 1<<16+1):                                   "has 65537 bytes, over limits.max_event_bytes (65536)",
	} {
		got := s.one(t, text(content)).err
		assert.Contains(t, got, want)
		assert.Less(t, len(got), 300, got)
	}
	got := settings{key: "throw(this.v)"}.one(t, text(`{"v":"\u001b`+strings.Repeat("x", 1000)+`"}`)).err
	assert.Contains(t, got, `key_mapping: cannot map the event "{`)
	assert.Contains(t, got, `(line 1): \u001bxxx`)
	assert.Less(t, len(got), 500)
}

func TestLimitsHoldForTrees(t *testing.T) {
	var deep any = "x"
	for range 200 {
		deep = []any{deep}
	}
	assert.Contains(t, settings{key: "this.k"}.one(t, tree(deep)).err, "nested deeper")
	assert.Contains(t, settings{key: "@k"}.one(t, text("{}", "k", deep)).err, "nested deeper")
	assert.Contains(t, settings{key: "this.k", maxBytes: 10}.one(t, tree([]any{"more than ten bytes"})).err, "limits.max_event_bytes")
}

func TestARejectedEventKeepsItsPosition(t *testing.T) {
	s := settings{timestamp: "this.ts", offset: "@offset", partition: "@partition", maxBytes: 300}
	for _, content := range []string{"oops", "{}", strings.Repeat("[", 200), strings.Repeat("x", 301)} {
		got := s.one(t, text(content, "offset", 5, "partition", 0))
		assert.Equal(t, event{position: "0:5", err: got.err}, got)
		assert.NotEmpty(t, got.err)
	}
	for _, offset := range []any{nil, "x", 1.5, -1, uint64(1 << 63), true, []any{}} {
		got := s.one(t, text(`{`+ts+`}`, "offset", offset))
		assert.Contains(t, got.err, "dedupe.offset_mapping", offset)
		assert.Empty(t, got.position)
	}
}

func TestAMessageThatFailedUpstreamIsRejected(t *testing.T) {
	s := settings{timestamp: "root = this.ts"}
	tree := service.NewMessage(nil)
	tree.SetStructured(map[string]any{"ts": noon})
	for _, message := range []*service.Message{text(`{` + ts + `}`), tree} {
		require.Empty(t, s.one(t, message).err)
		message.SetError(errors.New("wrong number of fields"))
		assert.Contains(t, s.one(t, message).err, "flagged with an error: wrong number of fields: to count it all the same, clear the error with a catch")
	}
}
