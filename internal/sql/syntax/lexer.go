package syntax

import (
	"cmp"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"
)

// Limits on a script. All are checked before it is parsed.
const (
	MaxScriptBytes = 256 << 10
	// MaxTokens counts words, values and signs. It keeps the parser to about a second.
	MaxTokens = 64_000
	// MaxNesting counts open parentheses, brackets, CASEs and type parameters together.
	MaxNesting = 64
)

const shorten = "Remove the tables and views that the query does not read, or split it into two queries."

// reserved words are names only between backticks. Flink reserves these and many more.
var reserved = wordSet(`ALL AND AS BETWEEN BY CASE CREATE CROSS DISTINCT ELSE END EXCEPT FALSE FETCH FOR
	FROM FULL GROUP HAVING IN INNER INSERT INTERSECT INTERVAL IS JOIN LATERAL LEFT LIKE LIMIT MATCH_RECOGNIZE NATURAL NOT NULL
	ON OR ORDER OUTER OVER QUALIFY RIGHT SELECT TABLE THEN TRUE UNION USING VALUES WHEN WHERE WINDOW WITH`)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var tokenRules = lexer.MustSimple([]lexer.SimpleRule{
	{Name: "Space", Pattern: `[\s\p{Zs}]+|--[^\n]*|/\*(?s:.*?)\*/`},
	{Name: "Word", Pattern: `[\p{L}_$][\p{L}\p{M}\p{N}_$]*`},
	{Name: "Number", Pattern: `(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`},
	{Name: "String", Pattern: `'(?:[^']|'')*'`},
	{Name: "Quoted", Pattern: "`(?:[^`\n]|``)+`"},
	{Name: "Unknown", Pattern: `/\*|==|&&|::`},
	{Name: "Symbol", Pattern: `<>|!=|<=|>=|=>|\|\||[-+*/%=<>(),.;\[\]]`},
	{Name: "Stray", Pattern: `(?s:.)`},
	// No text reaches this rule: tokenize gives its type to reserved words.
	{Name: "Reserved", Pattern: `\x00`},
})

var tokenTypes = tokenRules.Symbols()

// strayFixes explains what people bring from other languages and from word processors.
var strayFixes = map[string]string{
	`'`:  "This string never ends. Close it with ', and write a quote inside it as ''.",
	"`":  "This name never ends. Close it with `.",
	"/*": "This comment never ends. Close it with */.",
	`"`:  "Write a string in single quotes, as 'text', and a name in backticks, as `name`.",
	"==": "Compare with a single =.",
	"&&": "Write AND.",
	"!":  "Write NOT.",
	"::": "Write CAST(value AS type).",
	"{":  "Write the value in place of ${NAME}. Only a query inside a config has its variables filled in.",
	"#":  "Start a comment with --.",
	"‘":  "Write a string in straight quotes, as 'text'.",
	"“":  "Write a string in straight single quotes, as 'text'.",
}

// normalize drops a byte order mark and unifies line ends, so that no editor changes a position.
func normalize(script string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(script, "\uFEFF"))
}

// tokenize gives a script's tokens, without spaces and comments. The last is the end of the script.
func tokenize(script string) ([]lexer.Token, error) {
	source, err := tokenRules.LexString("", normalize(script))
	if err != nil {
		return nil, err
	}
	var tokens []lexer.Token
	end := Position{Line: 1, Column: 1}
	for {
		token, err := source.Next()
		if err != nil {
			return nil, err
		}
		switch token.Type {
		case lexer.EOF:
			return append(tokens, lexer.EOFToken(end)), nil
		case tokenTypes["Space"]:
			continue
		case tokenTypes["Unknown"], tokenTypes["Stray"]:
			return nil, Errorf(token.Pos, "unexpected %q", token.Value).WithFix("%s", cmp.Or(strayFixes[token.Value], "Remove it, or put it in a string."))
		case tokenTypes["Word"]:
			afterDot := len(tokens) > 0 && tokens[len(tokens)-1].Value == "."
			if reserved[strings.ToUpper(token.Value)] && !afterDot {
				token.Type = tokenTypes["Reserved"]
			}
		}
		if len(tokens) == MaxTokens {
			return nil, Errorf(token.Pos, "the script has more than %d words, values and signs", MaxTokens).WithFix(shorten)
		}
		tokens = append(tokens, token)
		end = token.Pos
		end.Advance(token.Value)
	}
}

// checkNesting bounds the parser's recursion.
func checkNesting(tokens []lexer.Token) error {
	var closers []string
	previous := ""
	for _, token := range tokens {
		word := strings.ToUpper(token.Value)
		switch {
		case word == "(":
			closers = append(closers, ")")
		case word == "[":
			closers = append(closers, "]")
		case word == "CASE" && previous != ".":
			closers = append(closers, "END")
		case word == "<" && (previous == "ROW" || previous == "ARRAY" || previous == "MAP" || previous == "MULTISET"):
			closers = append(closers, ">")
		case len(closers) > 0 && word == closers[len(closers)-1] && previous != ".":
			closers = closers[:len(closers)-1]
		}
		if len(closers) > MaxNesting {
			return Errorf(token.Pos, "the script is nested more than %d deep", MaxNesting).
				WithFix("Move inner parts to views.")
		}
		previous = word
	}
	return nil
}

// tokenList is a lexer over tokens that are already read.
type tokenList []lexer.Token

func (l *tokenList) Next() (lexer.Token, error) {
	token := (*l)[0]
	*l = (*l)[1:]
	return token, nil
}

// Identifier is a name, without its backticks. Names are case-sensitive.
type Identifier string

// Capture is called by the parser.
func (i *Identifier) Capture(values []string) error {
	*i = Identifier(unquote(values[0], "`"))
	return nil
}

// Text is a string literal, without its quotes.
type Text string

// Capture is called by the parser.
func (t *Text) Capture(values []string) error {
	*t = Text(unquote(values[0], "'"))
	return nil
}

// Keyword is one or more words in upper case, with one space between them.
type Keyword string

// Capture is called by the parser.
func (k *Keyword) Capture(values []string) error {
	*k = Keyword(strings.TrimSpace(string(*k) + " " + strings.ToUpper(strings.Join(values, " "))))
	return nil
}

func unquote(token, quote string) string {
	if !strings.HasPrefix(token, quote) {
		return token
	}
	return strings.ReplaceAll(token[1:len(token)-1], quote+quote, quote)
}
