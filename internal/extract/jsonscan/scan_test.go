package jsonscan

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func decode(t *testing.T, text []byte) (tree any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	require.NoError(t, decoder.Decode(&tree))
	return tree
}

func follow(tree any, path []string) (any, bool) {
	for _, name := range path {
		found := false
		switch parent := tree.(type) {
		case map[string]any:
			tree, found = parent[name]
		case []any:
			if index, err := strconv.Atoi(name); err == nil && index < len(parent) {
				tree, found = parent[index], true
			}
		}
		if !found {
			return nil, false
		}
	}
	return tree, true
}

func FuzzScanAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a":1,"b":{"c":[true,false,null]},"é":"x"}`, `{"b":{"c":[1,2]},"b":{"d":1}}`, `{"b":{"c":[1,2]},"b":3}`,
		`{"\u0061":"\ud83d\ude00\ud83d\u0041\udc00\/\b\f\n\r\t\\\""}`, "{\"a\":\"\xff\xc3\",\"\xff\":1}", `[0,{"a":-0.5e+10}]`,
		` { "a" : [ ] , "b" : { } } `, `{"0":1,"1":{"a":2}}`, `{"a":"long enough to cross a word or two"}`, "{\"a\":\"0123456789\x1f\"}",
		``, `{`, `{"a"`, `{"a":`, `{"a":1,}`, `[1,]`, `01`, `-`, `1.`, `1e`, `1e+`, `.5`, `+1`, `tru`, `nulll`, `"\x"`, `"\u12g4"`, `"\`, `{} {}`, "1\x00",
	} {
		f.Add([]byte(seed))
	}
	wanted := [][]string{{}, {"a"}, {"b"}, {"b", "c"}, {"b", "c", "1"}, {"0"}, {"1", "a"}, {"é"}, {"\ufffd"}}
	var paths Paths
	var slots []int
	for _, path := range wanted {
		slots = append(slots, paths.Add(path...))
	}
	scanner := NewScanner(&paths)

	f.Fuzz(func(t *testing.T, doc []byte) {
		err := scanner.Scan(doc)
		if errors.Is(err, ErrTooDeep) {
			require.Greater(t, bytes.Count(doc, []byte("["))+bytes.Count(doc, []byte("{")), MaxDepth)
			return
		}
		require.Equal(t, json.Valid(doc), err == nil, "%v", err)
		if err != nil {
			return
		}
		tree := decode(t, doc)
		require.Equal(t, tree, Decode(doc))
		for i, path := range wanted {
			want, found := follow(tree, path)
			token := scanner.Tokens[slots[i]]
			require.Equal(t, found, token.Kind != Missing, path)
			if !found {
				continue
			}
			text := doc[token.Start:token.End]
			require.Equal(t, want, decode(t, text), path)
			switch token.Kind {
			case PlainString:
				require.Equal(t, want, string(text[1:len(text)-1]))
				require.Equal(t, text, AppendQuoted(nil, text[1:len(text)-1]))
			case String:
				require.Equal(t, want, string(AppendUnquoted(nil, text)))
			}
		}
	})
}

func FuzzQuotedTextCanBeReadBack(f *testing.F) {
	for _, seed := range []string{"", "a/b<&>", "\"\\\x00\x1f\x7f\n", "é\u2028\ufffd", "\xe9", "é\xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		quoted := AppendQuoted(nil, text)
		require.True(t, utf8.Valid(quoted))
		read := decode(t, quoted).(string)
		if utf8.Valid(text) {
			require.Equal(t, string(text), read)
			return
		}
		require.NotEqual(t, quoted, AppendQuoted(nil, []byte(read)))
		var latin1 []byte
		for _, char := range read {
			latin1 = append(latin1, byte(char))
		}
		require.Equal(t, text, latin1)
	})
}

func TestErrorsSayWhatIsWrong(t *testing.T) {
	scanner := NewScanner(&Paths{})
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	require.NoError(t, scanner.Scan(nested(MaxDepth)))
	require.ErrorIs(t, scanner.Scan(nested(MaxDepth+1)), ErrTooDeep)
	require.ErrorIs(t, scanner.Scan(bytes.Repeat([]byte(`{"a":`), 1e6)), ErrTooDeep)
	require.ErrorIs(t, scanner.Scan([]byte(`{"a":"b`)), errUnfinished)
	require.ErrorIs(t, scanner.Scan([]byte("{}\n{}")), ErrSeveral)
	assert.EqualError(t, scanner.Scan([]byte(`{"a":NaN}`)), `unexpected "N" at byte 6`)
}

func BenchmarkScan(b *testing.B) {
	doc := []byte(`{"id":1234567,"ts":"2025-12-31T23:59:56.057Z","user":"u2345","region":"us-east-1","page":"/search/results","amount":167.15}`)
	var paths Paths
	for _, name := range []string{"ts", "user", "amount", "window_id", "revision"} {
		paths.Add(name)
	}
	scanner := NewScanner(&paths)
	b.SetBytes(int64(len(doc)))
	for b.Loop() {
		if err := scanner.Scan(doc); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzALearntShapeChangesNoAnswer(f *testing.F) {
	const usual = ` {"a":"x", "a-long-name-of-many-bytes":1.5,"b":-2,"a":"y"} `
	for _, other := range []string{
		usual, strings.Replace(usual, "1.5", "1.", 1), strings.Replace(usual, "-2", "02", 1), strings.Replace(usual, `"y"`, `"\""`, 1),
		strings.Replace(usual, `"x"`, `"a longer é"`, 1), strings.Replace(usual, `"b"`, `"c"`, 1), usual + "}", usual + "\r", strings.Replace(usual, ", ", ",\n", 1),
		usual[:30], `{"a":{"b":1}}`, `{}`, ``,
	} {
		f.Add([]byte(usual), []byte(other))
		f.Add([]byte(other), []byte(usual))
	}
	var paths Paths
	paths.Add("a")
	paths.Add("a", "b")
	paths.Add("b")
	f.Fuzz(func(t *testing.T, first, second []byte) {
		seasoned := NewScanner(&paths)
		for _, doc := range [][]byte{first, first, second, second, first} {
			fresh := NewScanner(&paths)
			err := fresh.Scan(doc)
			require.Equal(t, err, seasoned.Scan(doc))
			if err == nil {
				require.Equal(t, fresh.Tokens, seasoned.Tokens)
			}
		}
		for text := bytes.Join([][]byte{first, second, append(slices.Clip(first), '\r'), first, second}, []byte("\n")); len(text) > 0; {
			fresh := NewScanner(&paths)
			wantLine, wantRest := CutLine(text)
			line, rest, isJSON := seasoned.ScanLine(text)
			require.Equal(t, string(wantLine), string(line))
			require.Equal(t, string(wantRest), string(rest))
			if require.Equal(t, fresh.Scan(line) == nil, isJSON); isJSON {
				require.Equal(t, fresh.Tokens, seasoned.Tokens)
			}
			text = rest
		}
	})
}
