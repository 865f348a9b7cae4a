// Package syntax turns the text of a script into a tree. It knows no tables, types or functions.
//
// The grammar is in the tags of the tree's types. It never backtracks: where one token does
// not decide, a rule looks ahead at tokens with (?= ...). So parsing takes linear time, and
// the token that an error names is the first that cannot be right.
package syntax

import (
	"errors"
	"slices"
	"strings"
	"sync" //nolint:depguard // Only to build the parser once.

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// The parser is built on first use, so that a process with no SQL does not pay for it.
var parser = sync.OnceValue(func() *participle.Parser[Script] {
	return participle.MustBuild[Script](
		participle.Lexer(tokenRules), participle.CaseInsensitive("Word", "Reserved"), participle.UseLookahead(0))
})

// Parse reads a script. A mistake in it is an *Error.
func Parse(script string) (*Script, error) {
	if len(script) > MaxScriptBytes {
		return nil, Errorf(Position{Line: 1, Column: 1}, "the script has %d bytes, and the limit is %d", len(script), MaxScriptBytes).WithFix(shorten)
	}
	tokens, err := tokenize(script)
	if err != nil {
		return nil, err
	}
	if err := checkNesting(tokens); err != nil {
		return nil, err
	}
	list := tokenList(tokens)
	source, err := lexer.Upgrade(&list)
	if err != nil {
		return nil, err
	}
	parsed, err := parser().ParseFromLexer(source)
	if unexpected, ok := errors.AsType[*participle.UnexpectedTokenError](err); ok {
		return nil, explain(unexpected, tokens)
	}
	return parsed, err
}

// Essence is a script that parses, without its comments and its layout. Since they may hold
// passwords, it also lacks the options of WITH, and the values of all but some settings.
func Essence(script string, settings ...string) string {
	tokens, _ := tokenize(script)
	var words []string
	inOptions := false
	for i, token := range tokens {
		switch {
		case token.EOF():
		case inOptions:
			inOptions = token.Value != ")"
		case token.Type == tokenTypes["Reserved"] && strings.EqualFold(token.Value, "WITH") && tokens[i+1].Value == "(":
			inOptions = true
		case i >= 3 && strings.EqualFold(tokens[i-3].Value, "SET") && isOption(tokens[i-2:]) && !slices.Contains(settings, unquote(tokens[i-2].Value, "'")):
			words = append(words, "''")
		default:
			words = append(words, token.Value)
		}
	}
	return strings.Join(words, " ")
}

func isOption(tokens []lexer.Token) bool {
	return tokens[0].Type == tokenTypes["String"] && tokens[1].Value == "="
}
