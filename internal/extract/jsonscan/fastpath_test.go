package jsonscan

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var shapedDocs = []string{
	`{"id":1234567,"ts":"2025-12-31T23:59:56.057Z","user":"u2345","region":"us-east-1","page":"/search/results","amount":167.15}`,
	` { "a name of more than thirty-two bytes in all" : -0.5, "user":"", "amount":0, "id":123456789012345,"ts":"0123456789abcdef" } `,
}

func shapedPaths() *Paths {
	var paths Paths
	for _, name := range []string{"ts", "user", "amount"} {
		paths.Add(name)
	}
	return &paths
}

// membersOf takes a document of plain strings and numbers.
func membersOf(doc []byte, paths *Paths) []member {
	s := NewScanner(paths)
	s.learn(doc)
	return s.shape.segments[0].members
}

// The documents lie within a longer text, whose next bytes must not count.
func TestADamagedDocumentMatchesOnlyAsItScans(t *testing.T) {
	const damage = "0019-+.eE\"\\ !#,:}/\n\x00\x1f\x7f\x80\xb0\xdc\xff"
	random, paths := rand.New(rand.NewPCG(1, 2)), shapedPaths()
	matched := map[string]int{}
	for _, usual := range shapedDocs {
		members := membersOf([]byte(usual), paths)
		for range 100_000 {
			doc := []byte(usual)
			for range random.IntN(3) {
				at := random.IntN(len(doc))
				doc = bytes.Join([][]byte{doc[:at], {damage[random.IntN(len(damage))]}, doc[at+random.IntN(2):]}, nil)
			}
			doc = doc[:len(doc)-random.IntN(8)/7*random.IntN(len(doc))]
			for name, match := range matchers {
				tokens := make([]Token, paths.Len())
				if end := match(members, doc, 0, tokens); end > 0 {
					fresh := NewScanner(paths)
					require.LessOrEqual(t, end, len(doc), "%s: %q", name, doc)
					require.NoError(t, fresh.Scan(doc[:end]), "%s: %q", name, doc)
					require.Equal(t, fresh.Tokens[1:], tokens[1:], "%s: %q", name, doc)
					matched[name]++
				}
			}
		}
	}
	require.Greater(t, matched["words"], 50_000)
	if matched["vectors"] > 0 {
		require.Greater(t, matched["vectors"], matched["words"]*9/10)
	}
}

// linesOfLooseValues has the same names in each line, and values of any kind. A few lines are damaged.
func linesOfLooseValues(random *rand.Rand) (text []byte) {
	values := []string{`"a"`, `7`, `-1.5e3`, `"é\n"`, `true`, `null`, `{"id":1}`, `{"id":"b","id":[2]}`, `{}`, `[{"id":3}, 4]`, "[1,\n2]", "[\r1]"}
	var choices [4][]string
	for i := range choices {
		random.Shuffle(len(values), func(a, b int) { values[a], values[b] = values[b], values[a] })
		choices[i] = slices.Clone(values[:1+random.IntN(3)])
	}
	for range 200 {
		value := func(i int) string { return choices[i][random.IntN(len(choices[i]))] }
		line := fmt.Appendf(nil, `{"other":%s,"user": %s ,"ts":%s,"amount":%s}`+"\n", value(0), value(1), value(2), value(3))
		if random.IntN(10) == 0 {
			line[random.IntN(len(line))] = "1,:{}[]\"\n "[random.IntN(10)]
		}
		text = append(text, line...)
	}
	return text
}

func TestLinesWithLooseValuesScanAsTheyWouldAlone(t *testing.T) {
	random, paths := rand.New(rand.NewPCG(1, 3)), shapedPaths()
	paths.Add("user", "id")
	paths.Add("amount", "0", "id")
	lines, matched, repeated := 0, 0, 0
	for range 500 {
		scanner, before := NewScanner(paths), make([]Token, paths.Len())
		for text := linesOfLooseValues(random); len(text) > 0; lines++ {
			line, rest, isJSON := scanner.ScanLine(text)
			wantLine, wantRest := CutLine(text)
			fresh := NewScanner(paths)
			require.Equal(t, string(wantLine), string(line))
			require.Len(t, rest, len(wantRest))
			require.Equal(t, fresh.Scan(line) == nil, isJSON, "%q", line)
			require.True(t, !isJSON || slices.Equal(fresh.Tokens, scanner.Tokens), "%q", line)
			if scanner.matched {
				matched++
			}
			if scanner.RepeatsShape() {
				repeated++
				require.True(t, slices.EqualFunc(before, scanner.Tokens, func(a, b Token) bool { return a.Kind == b.Kind }), "%q", line)
			}
			text, before = rest, append(before[:0], scanner.Tokens...)
		}
	}
	require.Greater(t, matched, lines/3)
	require.Greater(t, repeated, lines/20)
}

var matchers = map[string]func([]member, []byte, int, []Token) int{"words": matchWords, "vectors": matchVectors}

func BenchmarkMatch(b *testing.B) {
	paths, text := shapedPaths(), append(make([]byte, 0, 4096), shapedDocs[0]...)
	members := membersOf(text, paths)
	for name, match := range matchers {
		b.Run(name, func(b *testing.B) {
			tokens := make([]Token, paths.Len())
			for b.Loop() {
				match(members, text[:cap(text)], 0, tokens)
			}
		})
	}
}
