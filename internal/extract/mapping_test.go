package extract

import (
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/config"
)

var ways = map[way][]string{
	byPath: {
		"root = this.a", "this.a", "a.b", "root = a", "this", "this.list.1", `this."a.b"."~"`, `this."é #"`, "this.this", "this.root",
		"# why\nroot  =  this.a # so\n\n",
	},
	byMetadata:     {"root = @m", `@"a-b"`, `metadata("m")`},
	byMetadataText: {`root = meta("m")`},
	byExpression: {
		"root = this.a.number()", "null", "true", "1.5", `"a"`, "this.a | 1", "root = [this.b, @m.string()]", `{"z": this.b, "a": -this.b}`,
		"root = if this.b > 1 && !(this.b == 3) {\n  this.b * 2 # why\n} else if b < 0 { 0 }", "this.x.number(0)", `["a", 2].contains(this.b)`,
	},
	byBloblang: {
		"root.a = this.a", "root = root", "root", "@", "@m.a", `this.list."*"`, "this.list.01", "this.a.keys().sort()", "this.a.(b + 1)", "(this.a).b",
		`this."\u0061"`, `json("a")`, "root = this.a\nroot = this.b", "hostname()", "meta()", "this.(a)", "# root = this.a\nlet x = 1",
		"match { this.b == 2 => list.length() }", "match b { 2 => this, _ => 0 }", `"%v".format(this."a.b")`, "this.list.map_each(x -> [x, this.b, @m])",
		"let x = this.b\nroot = if $x == 2 { deleted() }", "this.without(\"a\").length()", "this.\n  b.abs()",
	},
}

func TestPlainMappingsTakeTheFastPath(t *testing.T) {
	for want, texts := range ways {
		for _, text := range texts {
			assert.Equal(t, want, recognise(text).way, text)
		}
	}
	var log logBuffer
	New(settings{timestamp: "this.ts", source: "this.a.lowercase()", key: "this.a.keys()"}.config(t), log.logger(slog.LevelDebug))
	assert.Contains(t, log.String(), "timestamp_mapping takes the fast path")
	assert.Contains(t, log.String(), "source_mapping takes the fast path")
	assert.Contains(t, log.String(), "key_mapping runs Bloblang")
}

// mayVary finds what reads a clock, a random number or a file, or may run for long.
var mayVary = regexp.MustCompile(`now|rand|uuid|nanoid|ksuid|timestamp|count|file|import|from|range|repeat|keys\(\)$|values|env`)

func FuzzRecognisedMappingsMeanTheSame(f *testing.F) {
	for _, texts := range ways {
		for _, text := range texts {
			f.Add(text)
		}
	}
	const content = `{"a":{"b":1,"a":[5,6]},"b":2,"list":[3,{"a":4}],"a.b":{"~":7},"é #":8,"this":9,"root":10,"null":11,"1":12,"~0":13}`
	f.Fuzz(func(t *testing.T, mapping string) {
		if mayVary.MatchString(mapping) || !utf8.ValidString(mapping) {
			return
		}
		if _, err := bloblang.Parse(mapping); err == nil {
			settings{key: mapping}.bothWays(t, text(content, "m", 1.5, "a-b", "x", "a", ""))
		}
	})
}

// differentialConfigs let every sort of field meet any value, since a rejection hides the fields after it.
func differentialConfigs(t testing.TB) (configs []*config.Config) {
	for _, s := range []settings{
		{key: "this"},
		{key: "[this, this.a.type()]"},
		{key: "this.a", source: "@m", id: `meta("m")`, aggregates: []agg{{kind: "first", value: "this.b.c"}, {kind: "top", value: "this.b.1"}, {kind: "count", value: "b"}}},
		{timestamp: "this.a", watermark: "this.b", key: "this.a.type()"},
		{timestamp: "this.a", format: "unix_ms", source: "this.b"},
		{timestamp: "this.a", key: "this.b", aggregates: []agg{{kind: "count"}, {kind: "sum", value: "this.c"}, {kind: "max", value: "this.a"}, {kind: "min", value: "this.a"}}},
		{timestamp: "this.a", lines: true, maxBytes: 40},
		{timestamp: "1772625600", filter: "this.a != null", key: "[this.b, this.a.string()]", lines: true, aggregates: []agg{
			{kind: "count", check: "this.a == 7"}, {kind: "sum", value: "this.c", check: "this.a == 7"}, {kind: "count", value: "this.c"}, {kind: "max", value: "this.b.abs() | null"},
		}},
		{timestamp: "this.a", key: "this.b", aggregates: []agg{{kind: "count"}, {kind: "sum", value: "this.c"}, {kind: "max", value: "this.a"}, {kind: "min", value: "this.a"}}, lines: true},
		{aggregates: []agg{{kind: "sum", value: "this.a", check: "this.b"}}},
		{aggregates: []agg{{kind: "sum", value: "this.a"}, {kind: "min", value: "a"}, {kind: "last", value: "this.a"}}, maxBytes: 200},
		{offset: "this.a", partition: "this.b", id: "this.0", lines: true},
		{offset: "@m", partition: "@line_number", key: "this.a", lines: true, maxBytes: 200},
	} {
		configs = append(configs, s.config(t))
	}
	return configs
}

func FuzzBothWaysGiveOneAnswer(f *testing.F) {
	for _, seed := range []string{
		`{"a":1.50,"b":{"c":"x","1":[1e2]}}`, `{"a":"2026-03-04 10:00","b":1772625600.5}`, `{"a":" 5 ","b":true}`, `{"a":"12,50","b":[0,null]}`,
		`{"b":{"c":1},"a":1,"b":2,"\u0061":"\ud800\n"}`, "{\"a\":\"\xff\",\"b\":\"\xfe\"}", "{\"a\":\"\ufffd\"}", `{"a":1e999999999}`, `{"a":-0.0}`,
		`{"a":1772625600,"b":"k","c":1.50}`, `{"a":1772625600.5,"b":7,"c":-2}`, `{"a":1772625600,"b":7.0,"c":1e999}`, `{"a":1772625600,"b":"é","c":"2"}`,
		strings.Repeat(`{"a":1772625600,"b":"k","c":1.50}`+"\r\n", 3) + `{"a":1772625601,"b":"k","c":36028797018963968}`,
		`{"a":1772625600,"b":"k","c":1}` + "\n\n" + `{"a":1772625600,"b":"k","c":1,"revision":1,"window_id":"w"}`,
		`{"a":1772625600,"b":"k","c":1,"revision":1,"window_id":"w"}`, `{"a":"2026-03-04T10:00:00Z","b":"a key that is long"}`,
		`[7]`, `null`, `"a"`, `12`, `{"a":1} x`, `{"a":1}{"a":2}`, `{"a":1,}`, "\ufeff{\"a\":1}\r\n\n{\"a\":2}\noops", strings.Repeat("[", 150), "",
	} {
		f.Add([]byte(seed), "7")
	}
	f.Fuzz(comparison(f))
}

// Fuzzing bytes seldom builds a rich document, so this test does, and then damages some.
func TestBothWaysAgreeOnRandomDocuments(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var anyValue func(depth int) string
	list := func(item func() string) string {
		items := make([]string, random.IntN(5))
		for i := range items {
			items[i] = pick("", "", " ") + item()
		}
		return strings.Join(items, ",")
	}
	object := func(depth int) string {
		return "{" + list(func() string {
			return pick(`"a"`, `"a"`, `"b"`, `"b"`, `"c"`, `"1"`, `"\u0061"`, `"é"`, `"a name too long to remember"`) + pick(":", " : ") + anyValue(depth+1)
		}) + "}"
	}
	anyValue = func(depth int) string {
		switch choice := random.IntN(4 * depth); choice {
		case 0:
			return object(depth)
		case 1:
			return "[" + list(func() string { return anyValue(depth + 1) }) + "]"
		}
		return pick(`null`, `true`, `false`, `0`, `-1.50`, `7`, `1e2`, `1e999`, `1772625600123`, `18446744073709551617`,
			`""`, `" 5"`, `"null"`, `"12,50"`, `"`+noon+`"`, `"\ud800\t\/"`, "\"\xff\"", `"é"`)
	}
	compare := comparison(t)
	for range 1500 {
		content := []byte(object(0))
		if random.IntN(4) == 0 {
			content[random.IntN(len(content))] = pick(`"`, `\`, ",", "}", "\n", "0", "\x00")[0]
		}
		compare(t, content, pick("", "7", "\xff"))
	}
}

func comparison(tb testing.TB) func(t *testing.T, content []byte, metadata string) {
	var fast, slow []*Extractor
	for _, cfg := range differentialConfigs(tb) {
		fast, slow = append(fast, New(cfg, nil)), append(slow, onlyBloblang(cfg))
	}
	return func(t *testing.T, content []byte, metadata string) {
		message := text(string(content), "m", metadata)
		structured := parsed(message)
		for i := range fast {
			events := collect(fast[i], message)
			require.Equal(t, collect(slow[i], message), events, "config %d", i)
			for _, e := range events {
				require.True(t, e.key == "" || json.Valid([]byte(e.key)) && utf8.ValidString(e.key), e.key)
			}
			if structured == nil || fast[i].plan.lines {
				continue
			}
			fromTree := collect(fast[i], structured)
			require.Equal(t, collect(slow[i], structured), fromTree, "config %d, structured", i)
			if events[0].err == "" {
				require.Equal(t, events, fromTree, "config %d, bytes and structured", i)
			}
		}
	}
}

// parsed is the message as an earlier mapping would leave it, or nil if it is not JSON.
func parsed(message *service.Message) *service.Message {
	structured := message.Copy()
	if _, err := structured.AsStructuredMut(); err != nil || !structured.HasStructured() {
		return nil
	}
	return structured
}
