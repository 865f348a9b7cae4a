package jsonscan

import (
	"bytes"
	"math/rand/v2"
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

// The documents lie within a longer text, whose next bytes must not count.
func TestADamagedDocumentMatchesOnlyAsItScans(t *testing.T) {
	const damage = "0019-+.eE\"\\ !#,:}/\n\x00\x1f\x7f\x80\xb0\xdc\xff"
	random, paths := rand.New(rand.NewPCG(1, 2)), shapedPaths()
	matched := map[string]int{}
	for _, usual := range shapedDocs {
		var s shape
		s.learn([]byte(usual), &paths.root)
		for range 100_000 {
			doc := []byte(usual)
			for range random.IntN(3) {
				at := random.IntN(len(doc))
				doc = bytes.Join([][]byte{doc[:at], {damage[random.IntN(len(damage))]}, doc[at+random.IntN(2):]}, nil)
			}
			doc = doc[:len(doc)-random.IntN(8)/7*random.IntN(len(doc))]
			for name, match := range matchers {
				tokens := make([]Token, paths.Len())
				if end := match(s.members, doc, tokens); end > 0 {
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

var matchers = map[string]func([]member, []byte, []Token) int{"words": matchWords, "vectors": matchVectors}

func BenchmarkMatch(b *testing.B) {
	var s shape
	paths, text := shapedPaths(), append(make([]byte, 0, 4096), shapedDocs[0]...)
	s.learn(text, &paths.root)
	for name, match := range matchers {
		b.Run(name, func(b *testing.B) {
			tokens := make([]Token, paths.Len())
			for b.Loop() {
				match(s.members, text[:cap(text)], tokens)
			}
		})
	}
}
