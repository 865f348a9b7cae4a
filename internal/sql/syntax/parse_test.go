package syntax

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// prefixForm writes a tree with every call in parentheses.
func prefixForm(n *Node) string {
	if len(n.Args) == 0 {
		return n.Text
	}
	parts := []string{n.Text}
	for _, arg := range n.Args {
		parts = append(parts, prefixForm(arg))
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func TestPrecedenceAndSpecialForms(t *testing.T) {
	for text, want := range map[string]string{
		"a - b - c * d / e":                                  "(- (- a b) (/ (* c d) e))",
		"-a.b[1] + -2":                                       "(+ (- (ITEM (b a) 1)) -2)",
		"NOT a = b AND c OR d":                               "(OR (AND (NOT (= a b)) c) d)",
		"a > 2 IS NOT TRUE":                                  "(IS NOT TRUE (> a 2))",
		"a NOT BETWEEN b AND c AND d":                        "(AND (NOT (BETWEEN a b c)) d)",
		"a is not distinct from b":                           "(IS NOT DISTINCT FROM a b)",
		"(a, b) IN ((1, 2), (3, 4))":                         "(OR (AND (= a 1) (= b 2)) (AND (= a 3) (= b 4)))",
		"a BETWEEN SYMMETRIC b AND c":                        "(OR (BETWEEN a b c) (BETWEEN a c b))",
		"a NOT SIMILAR TO b ESCAPE c":                        "(NOT (SIMILAR TO a b c))",
		"JSON_OBJECT('a' VALUE b, KEY 'c' VALUE d)":          "(JSON_OBJECT a b c d)",
		"CASE a WHEN 1 THEN b END":                           "(CASE (= a 1) b NULL)",
		"CASE a WHEN 1 THEN b WHEN 2, 3 THEN c ELSE d END":   "(CASE (= a 1) b (OR (= a 2) (= a 3)) c d)",
		"CASE WHEN a THEN b WHEN c THEN d WHEN e THEN f END": "(CASE a b c d e f NULL)",
		"TRIM(LEADING 'x' FROM a)":                           "(LTRIM a x)",
		"SUBSTRING(a FROM 1 FOR 2)":                          "(SUBSTRING a 1 2)",
		"floor(ts to hour)":                                  "(FLOOR ts HOUR)",
		"`it``s` || 'it''s' -- a comment\n":                  "(|| it`s it's)",
	} {
		script, err := Parse("SELECT " + text + " FROM t")
		require.NoError(t, err, text)
		assert.Equal(t, want, prefixForm(script.Statements[0].Query.First.Select.Items[0].Value.Tree()), text)
	}
}

func TestAnEditorDoesNotMoveAPosition(t *testing.T) {
	_, err := Parse("\uFEFFSELECT a,\r\n\t'é' ? FROM t")
	var mistake *Error
	require.ErrorAs(t, err, &mistake)
	assert.Equal(t, [2]int{2, 6}, [2]int{mistake.Line, mistake.Column})
}

func TestEssenceHoldsNoOptions(t *testing.T) {
	const script = "CREATE TABLE t (ts TIMESTAMP WITH LOCAL TIME ZONE) with ('password' = ')');\n-- why\nWITH u AS (SELECT * FROM t) SELECT * FROM u"
	assert.Equal(t, "CREATE TABLE t ( ts TIMESTAMP WITH LOCAL TIME ZONE ) ; WITH u AS ( SELECT * FROM t ) SELECT * FROM u", Essence(script))
	assert.Equal(t, "SET 'zone' = 'UTC' ; set 'secret' = ''", Essence("SET 'zone'='UTC'; set 'secret'='x'", "zone"))
}
