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
	useTopN         = "A stream has no last row. For the first N of each window, filter on ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY ...)."
	useJoin         = "Write a join with a time bound. For rows with no partner, use LEFT JOIN and IS NULL."
	noUserFunctions = "Compute the value in a mapping before event_sql, and declare it as a column."
	// SplitBefore is the way out for a table function that makes many rows of one.
	SplitBefore = "For a row per element, split the message before event_sql, with a mapping and unarchive. For one element, write array[1]."
)

// unsupported gives the way out of syntax that the dialect lacks, by its first words.
var unsupported = map[string]string{
	"LIMIT":              useTopN,
	"FETCH":              useTopN,
	"EXCEPT":             useJoin,
	"INTERSECT":          useJoin,
	"NATURAL":            "Write JOIN with ON or USING.",
	"LATERAL":            "For the row of a moment, write JOIN … FOR SYSTEM_TIME AS OF. " + SplitBefore,
	"MATCH_RECOGNIZE":    "Compare a row with those before it by LAG(...) OVER, or join the table to itself.",
	"GROUPING SETS":      "Write one SELECT for each set, and join them with UNION ALL.",
	"VALUES":             "Rows come only from tables. For a small lookup, write CASE or MAP[key, value, …][column].",
	"WITHIN GROUP":       "Leave it out: the values go in event-time order.",
	"AT TIME ZONE":       "Declare the column as TIMESTAMP_LTZ(3), and SET 'table.local-time-zone'.",
	"WITH TIME ZONE":     "Write TIMESTAMP_LTZ(3), which reads a time with any offset.",
	"ABSENT ON":          "Leave it out. JSON_ARRAY skips nulls, and JSON_OBJECT keeps them.",
	"CREATE FUNCTION":    noUserFunctions,
	"TEMPORARY FUNCTION": noUserFunctions,
	"SYSTEM FUNCTION":    noUserFunctions,
	"EXPLAIN":            "Run connect sql --explain on the script.",
	"RESET":              "Remove it, and the SET that it undoes.",
	"ALTER":              "Make the change in the CREATE statement.",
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
	"CaseForm": "WHEN", "CaseBranch": "WHEN", "Member": "'key' VALUE value", "Catalog": "a name", "LikeOption": "INCLUDING or EXCLUDING", "Over": "(", "FrameBound": "a bound such as 3 PRECEDING",
	"<string>": "a string in single quotes", "<number>": "a number", "<word>": "a word",
}

// firstExpected finds the first literal, token type or rule in participle's account of what it expected.
var firstExpected = regexp.MustCompile(`\(expected (\(*)(?:"([^"]+)"|(<\w+>|\w+))`)

// explain turns the parser's error into one for the script's author.
func explain(unexpected *participle.UnexpectedTokenError, tokens []lexer.Token) *Error {
	at := slices.Index(tokens, unexpected.Unexpected)
	token := tokens[at]
	if err := unsupportedAt(tokens, at); err != nil {
		return err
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

// unsupportedAt also looks one word back, since the parser may have taken a phrase's first word for an alias.
func unsupportedAt(tokens []lexer.Token, at int) *Error {
	for _, span := range [][2]int{{at - 1, at + 2}, {at - 1, at + 1}, {at, at + 2}, {at, at + 1}} {
		if span[0] < 0 || span[1] > len(tokens) {
			continue
		}
		var words []string
		for _, token := range tokens[span[0]:span[1]] {
			words = append(words, strings.ToUpper(token.Value))
		}
		if phrase := strings.Join(words, " "); unsupported[phrase] != "" {
			return Errorf(tokens[span[0]].Pos, "%s is not supported", phrase).WithFix("%s", unsupported[phrase])
		}
	}
	return nil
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
	case word(-1) == "SET":
		return "Write SET 'key' = 'value'."
	case among(word(0), "ILIKE RLIKE REGEXP") || among(word(-1), "ILIKE RLIKE REGEXP"):
		return "Write LOWER(text) LIKE 'pattern', or REGEXP(text, 'pattern')."
	case word(0) == "ARRAY" && expected == ")":
		return "Write the type as ARRAY<INT>."
	case among(word(0), "WITH WITHOUT") && (word(2) == "WRAPPER" || word(3) == "WRAPPER"):
		return "Leave the WRAPPER clause out."
	case word(-2) == "FOR" && word(-3) == "WATERMARK" && word(0) == ".":
		return "Make a column of the field, as in ts AS payload.ts, and put the WATERMARK on that."
	case word(0) == "PARTITION" && expected == "SELECT":
		return "Leave PARTITION out, and select its values as columns."
	case word(0) == "ORDER" && expected == ")":
		return "Close the parenthesis before it. An aggregate takes no ORDER BY: its values go in event-time order."
	case expected == "FROM" && (token.EOF() || word(0) == ";"):
		return "Rows come only from tables, so add FROM and a table."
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
