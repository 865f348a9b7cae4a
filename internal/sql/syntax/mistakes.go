package syntax

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

const (
	useTopN = "A stream has no last row. For the first N of each window, filter on ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY ...)."
	useJoin = "Write a join with a time bound. For rows with no partner, use LEFT JOIN and IS NULL."
)

// unsupported gives the way out of Flink syntax that the dialect lacks, by its first word.
var unsupported = map[string]string{
	"LIMIT":           useTopN,
	"FETCH":           useTopN,
	"EXCEPT":          useJoin,
	"INTERSECT":       useJoin,
	"NATURAL":         "Write JOIN with ON or USING.",
	"LATERAL":         "Split the message before event_sql, or read an element with array[1].",
	"MATCH_RECOGNIZE": "Compare a row with those before it by LAG(...) OVER, or join the table to itself.",
	"SIMILAR":         "Write REGEXP(text, pattern).",
	"ILIKE":           "Write LOWER(text) LIKE 'pattern'.",
	"RLIKE":           "Write REGEXP(text, pattern).",
	"SETS":            "Write one SELECT for each set, and join them with UNION ALL.",
	"VALUES":          "Rows come only from tables.",
}

// expectations puts the grammar's rules into words.
var expectations = map[string]string{
	"Expression": "an expression", "Conjunction": "an expression", "Predicate": "an expression",
	"Arithmetic": "an expression", "Operand": "an expression", "Primary": "an expression",
	"SelectItem": "an expression", "SortKey": "an expression",
	"Name": "a name", "TableName": "a name", "Table": "a name", "View": "a name", "Insert": "a name",
	"CommonTable": "a name", "NamedWindow": "a name", "Field": "a name", "TableElement": "a column",
	"From": "a table", "TableReference": "a table", "TableFunction": "TUMBLE, HOP, CUMULATE or SESSION",
	"TableArgument": "an argument", "Query": "SELECT", "QueryTerm": "SELECT", "Type": "a type",
	"Option": "'key' = 'value', each in single quotes", "Interval": "a quoted number and a unit, as in INTERVAL '5' MINUTE",
	"CaseForm": "WHEN", "Over": "(", "FrameBound": "a bound such as 3 PRECEDING",
	"<string>": "a string in single quotes", "<number>": "a number", "<word>": "a word",
}

// firstExpected finds the first literal, token type or rule in participle's account of what it expected.
var firstExpected = regexp.MustCompile(`\(expected (\(*)(?:"([^"]+)"|(<\w+>|\w+))`)

// explain turns the parser's error into one for the script's author.
func explain(unexpected *participle.UnexpectedTokenError, tokens []lexer.Token) *Error {
	at := slices.Index(tokens, unexpected.Unexpected)
	token := tokens[at]
	if word := strings.ToUpper(token.Value); unsupported[word] != "" {
		return Errorf(token.Pos, "%s is not supported", word).WithFix("%s", unsupported[word])
	}
	found := "the end of the script"
	if !token.EOF() {
		found = fmt.Sprintf("%.40q", token.Value)
	}
	expected := ""
	if match := firstExpected.FindStringSubmatch(unexpected.Message()); match != nil {
		expected = expectations[match[3]]
		if match[1] == "" {
			expected += match[2]
		}
	}
	err := Errorf(token.Pos, "%s cannot stand here", found)
	if token.EOF() {
		err = Errorf(token.Pos, "the script ends in the middle of a statement")
	}
	if expected != "" {
		err = Errorf(token.Pos, "expected %s, but found %s", expected, found)
	}
	err.Fix = likelyFix(tokens, at, expected)
	return err
}

// likelyFix guesses the cause from the tokens around the one that cannot be right.
func likelyFix(tokens []lexer.Token, at int, expected string) string {
	word := func(offset int) string {
		if at+offset < 0 || at+offset >= len(tokens) {
			return ""
		}
		return strings.ToUpper(tokens[at+offset].Value)
	}
	among := func(word, words string) bool { return wordSet(words)[word] }
	token := tokens[at]
	wantsName := expected == "a name" || expected == "a column" || expected == "an expression" || expected == "a table" || word(-1) == "AS"
	switch {
	case word(-2) == "INTERVAL" && expected == "a word":
		return "Put the unit after the quotes, as in INTERVAL '5' MINUTE."
	case word(-1) == "," && (word(0) == ")" || among(word(0), "FROM WHERE HAVING") && word(1) != ","):
		return "Remove the comma before it."
	case word(-1) == "(" && word(0) == "SELECT":
		return "A subquery can stand only in FROM. " + useJoin
	case among(word(0), "CREATE INSERT SELECT SET") && expected == "":
		return "End the statement before it with a semicolon."
	case word(0) == "NULL" && word(-1) == "NOT":
		return "Write IS NOT NULL."
	case token.Type == tokenTypes["Reserved"] && (wantsName || among(word(-1), "( , . SELECT")):
		return fmt.Sprintf("%s is a reserved word. As a name, write it in backticks: `%s`.", word(0), token.Value)
	case word(-1) == "AS" && token.Type == tokenTypes["String"]:
		return "Write a name bare or in backticks, not in single quotes."
	case at == 0 || word(-1) == ";" || among(word(-1), "CREATE TEMPORARY"):
		return "A script has SET, CREATE TABLE and CREATE VIEW, and then one SELECT or INSERT INTO."
	case among(word(0), "WHERE GROUP HAVING JOIN"):
		return "The clauses go in the order SELECT, FROM, JOIN, WHERE, GROUP BY, HAVING, ORDER BY."
	case expected == ")" && (token.EOF() || word(0) == ";"):
		return "Close the parenthesis."
	case expected == "" && word(0) == ")":
		return "No parenthesis is open. Remove this one."
	case expected == "END":
		return "Close the CASE with END."
	case token.EOF():
		return "Finish the statement."
	}
	return "Look before it for a missing comma or a misspelt keyword."
}
