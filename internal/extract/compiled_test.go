package extract

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
)

// isComputed reports whether the key of a document needs no Bloblang.
func isComputed(x *Extractor, message *service.Message) bool {
	task := newReadTask(x.plan, x.warnings)
	task.spans = (&splitter{batch: service.MessageBatch{message}}).next(nil)
	task.read()
	return x.plan.key.way == byExpression && task.compute(x.plan.key, &value{})
}

func TestOrdinaryMappingsNeedNoBloblang(t *testing.T) {
	const content = `{"n":7,"x":2.50,"s":"Straße","cell":"1e2","yes":true,"none":null,"list":[1.0]}`
	for mapping, want := range map[string]string{
		`this.x > 1 && this.s != "a"`:                        `true`,
		`this.none != null && this.none > 1`:                 `false`,
		`true || false && false`:                             `false`,
		`!this.yes || this.cell == 100`:                      `false`,
		`this.n / 2 + this.n % 4 * -this.x`:                  `-4`,
		`this.x * 0.1 + 0.05 + 0.0000000000000001`:           `0.3000000000000001`,
		`this.s.uppercase() + this.s.lowercase()`:            `"STRAßEstraße"`,
		`this.cell.number().round().string()`:                `"100"`,
		`this.gone.number() | this.none.or(this.n)`:          `7`,
		`this.s.has_prefix("St") && this.s.contains("aß")`:   `true`,
		`["a", 7].contains(this.n)`:                          `true`,
		`if this.n > 9 { "many" } else if this.yes { 1 }`:    `1`,
		`if this.none { 1 }`:                                 `null`,
		`[this.list, this.none, {"b": this.x, "a": @m + 1}]`: `[[1],null,{"a":6,"b":2.5}]`,
	} {
		s, message := settings{key: mapping}, text(content, "m", int64(5))
		assert.Equal(t, want, s.one(t, message).key, mapping)
		assert.True(t, isComputed(New(s.config(t), nil), message), mapping)
	}
}

// writer draws expressions and documents. Most expressions are well typed for most documents, or nearly all would fail.
type writer struct{ *rand.Rand }

func (w writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

// Each letter after a $ stands for an expression: a number, a string, a boolean, or anything.
var (
	expressionLeaves = map[byte][]string{
		'n': {"this.n", "this.x", "n", "0", "3", "2.5", "0.1", "9223372036854775807", "@m", "this.o.n"},
		's': {"this.s", "this.t", `"a"`, `""`, `"É\n"`, `"12"`, `meta("m")`, "@m"},
		'b': {"this.b", "true", "false"},
		'a': {"null", "this.gone", "this.o", "this.n", "this.x", "this.s", "this.b"},
	}
	expressionForms = map[byte][]string{
		'n': {"$n + $n", "$n - $n", "$n * $n", "$n / $n", "$n % $n", "-($n)", "($n)", "($s).number()", "($a).number(1)", "($n).round()", "($n).floor()", "($n).ceil()", "$n | $n", "(if $b { $n } else { $n })"},
		's': {"$s + $s", "($a).string()", "($n).string()", "($s).uppercase()", "($s).lowercase()", "($s).trim()", "($s).replace_all($s, $s)", "($s).or($s)", "(if $b { $s } else { $s })"},
		'b': {
			"$n > $n", "$n <= $n", "$n == $n", "$s < $s", "$s >= $s", "($a) == ($a)", "($a) != ($a)", "$b && $b", "$b || $b", "!($b)", "($b)", "($b) | $b",
			"($s).has_prefix($s)", "($s).has_suffix($s)", "($s).contains($s)", `[3, "a", 2.5, null, true].contains($a)`,
		},
		'a': {"$n", "$s", "$b", "[$a, $a]", `{"k": $a, "é": $a}`, "($a) | ($a)", "if $b { $a }", "if $b { $a } else if $a { $a } else { $a }"},
	}
)

func (w writer) expression(kind byte, depth int) string {
	if w.IntN(12) == 0 {
		kind = "nsba"[w.IntN(4)]
	}
	if depth == 0 || w.IntN(5) == 0 {
		return w.pick(expressionLeaves[kind]...)
	}
	parts := strings.Split(w.pick(expressionForms[kind]...), "$")
	for i := 1; i < len(parts); i++ {
		parts[i] = w.expression(parts[i][0], depth-1) + parts[i][1:]
	}
	return strings.Join(parts, "")
}

func (w writer) message() *service.Message {
	numbers := []string{"0", "-0", "-0.0", "3", "-7", "3.0", "2.50", "-2.5", "0.1", "199.99", "9999999.9999999", "1e2", "1e21", "1e308", "1e999", "9007199254740993", "-9223372036854775808", "18446744073709551616"}
	texts := []string{`"a"`, `"A b"`, `""`, `" 12 "`, `"12"`, `".5"`, `"5."`, `"1.2.3"`, `"0x1p4"`, `"NaN"`, `"-Inf"`, `"ßİé"`, `"\"\t"`, "\"\xff\""}
	of := func(usual ...string) string {
		if w.IntN(8) == 0 {
			return w.pick("null", "true", "[1.0]", `{"n":1}`, w.pick(numbers...), w.pick(texts...))
		}
		return w.pick(usual...)
	}
	metadata := []any{int64(3), 3, 1e6, "a", "12", []byte("a"), "\xff", uint64(1 << 63), nil}
	message := text(fmt.Sprintf(`{"n":%s,"x":%s,"s":%s,"t":%s,"b":%s,"o":{"n":%s}}`,
		of(numbers...), of(numbers...), of(texts...), of(texts...), of("true", "false"), of(numbers...)), "m", metadata[w.IntN(len(metadata))])
	if w.IntN(8) == 0 {
		return parsed(message)
	}
	return message
}

// compareWithBloblang counts the documents that it tried, and those that needed no Bloblang.
func compareWithBloblang(t *testing.T, seed uint64) (tried, computed int) {
	w := writer{rand.New(rand.NewPCG(seed, 0))}
	mapping := "root = " + w.expression('a', 1+w.IntN(4))
	if _, err := bloblang.Parse(mapping); err != nil {
		return 0, 0 // Bloblang computes literals as it parses, and that may fail.
	}
	for _, s := range []settings{{key: mapping}, {filter: mapping}, {aggregates: []agg{{kind: "first", value: mapping}}}} {
		cfg := s.config(t)
		fast, slow := New(cfg, nil), onlyBloblang(cfg)
		for range 8 {
			message := w.message()
			want, got := collect(slow, message)[0], collect(fast, message)[0]
			// An error may quote a float within a tree in another spelling.
			want.err, _, _ = strings.Cut(want.err, `cannot use "`)
			got.err, _, _ = strings.Cut(got.err, `cannot use "`)
			content, _ := message.Copy().AsBytes()
			require.Equal(t, want, got, "%s\n%s", mapping, content)
			if s.key == "" {
				continue
			}
			tried++
			if isComputed(fast, message) {
				computed++
			}
		}
	}
	return tried, computed
}

func TestCompiledMappingsGiveBloblangsAnswers(t *testing.T) {
	var tried, computed int
	for seed := range uint64(1000) {
		more, moreComputed := compareWithBloblang(t, seed)
		tried, computed = tried+more, computed+moreComputed
	}
	assert.Greater(t, computed, tried/4, "the compiled code must get its share")
}

func FuzzCompiledMappingsGiveBloblangsAnswers(f *testing.F) {
	f.Add(uint64(1 << 40))
	f.Fuzz(func(t *testing.T, seed uint64) { compareWithBloblang(t, seed) })
}

func TestALargeTreeIsNotDecoded(t *testing.T) {
	content := `{"k":"a","parts":[` + strings.Repeat("{},", 1<<20) + `{}]}`
	s := settings{key: "this.k.reverse()", watermark: "this.gone", aggregates: []agg{{kind: "first", value: "this.parts"}}, maxBytes: len(content)}
	x, batch := New(s.config(t), nil), service.MessageBatch{text(content)}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	x.Each(batch, func(_ *service.Message, events []engine.Event) { require.NoError(t, events[0].Err) })
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4*len(content)))
}
