package expr

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/tidemark/internal/extract/jsonscan"
)

func jsonFunctions() []function {
	return []function{
		{
			"JSON_VALUE", "sk", "JSON_VALUE(json, path [RETURNING type] [NULL|ERROR|DEFAULT x ON EMPTY] [… ON ERROR])",
			"The scalar at a path such as `'$.items[0].id'`, or NULL. A missing one is an error, unless the path starts with `lax`. A path has no wildcards, filters or negative indexes.",
			func(c *call) (*Expr, error) { return c.JSONValue(c.args[0], c.args[1], Of(String), nil, nil) },
		},
		{"JSON_QUERY", "sk", "JSON_QUERY(json, path)", "The object or array at a path, as JSON, or NULL. Keys keep their order, where Flink sorts them.", readsJSON(String, queryJSON)},
		{"JSON_EXISTS", "sk", "JSON_EXISTS(json, path)", "Whether a path leads to something.", readsJSON(Boolean, existsInJSON)},
		{"IS JSON", "s", "s IS [NOT] JSON", "Whether it is valid JSON.", checksText(func(text string) bool { return json.Valid(borrowBytes(text)) })},
		{"JSON_OBJECT", "|x*", "JSON_OBJECT(key VALUE x, …)", "The text of an object, with its keys sorted.", bindJSONObject},
		{"JSON_ARRAY", "|x*", "JSON_ARRAY(x, …)", "The text of an array of those that are not NULL.", bindJSONArray},
		{"JSON_STRING", "x", "JSON_STRING(x)", "Any value as JSON. Here and above, times and floats are spelt as in results, which can differ from Flink's text by zeros or an exponent.", bindJSONString},
		{"JSON_QUOTE", "s", "JSON_QUOTE(s)", "A string as JSON.", bindJSONString},
		{"JSON_UNQUOTE", "s", "JSON_UNQUOTE(s)", "The value of a JSON string. Other text stays as it is.", picks(unquoteJSON)},
	}
}

// jsonPath is a path of names and indexes.
type jsonPath struct {
	paths *jsonscan.Paths
	slot  int
	isLax bool
}

var (
	jsonPathStart = regexp.MustCompile(`^\s*(?i:(lax|strict)\s+)?\$`)
	jsonPathStep  = regexp.MustCompile(`^(?:\.?\[\s*(?:(\d+)|'([^']*)'|"([^"]*)")\s*\]|\."([^"]*)"|\.([^.\[\]*()\s]+))`)
)

func compileJSONPath(arg *Expr) (jsonPath, error) {
	text := strings.TrimSpace(arg.Value.text)
	invalid := fmt.Errorf("%s is not a path of names and indexes: write a constant such as '$.items[0].id' or '$[''a b'']'", excerpt(text))
	start := jsonPathStart.FindStringSubmatch(text)
	if !arg.IsConstant() || start == nil {
		return jsonPath{}, invalid
	}
	var steps []string
	for rest := text[len(start[0]):]; rest != ""; {
		step := jsonPathStep.FindStringSubmatch(rest)
		if step == nil {
			return jsonPath{}, invalid
		}
		steps, rest = append(steps, strings.Join(step[1:], "")), rest[len(step[0]):]
	}
	paths := &jsonscan.Paths{}
	return jsonPath{paths, paths.Add(steps...), strings.EqualFold(start[1], "lax")}, nil
}

// finder gives the text at the path, which is empty if there is none.
func (p jsonPath) finder() func(document string) ([]byte, error) {
	scanner := jsonscan.NewScanner(p.paths)
	return func(document string) ([]byte, error) {
		text := borrowBytes(document)
		if err := scanner.Scan(text); err != nil {
			return nil, err
		}
		if token := scanner.Tokens[p.slot]; token.Kind != jsonscan.Missing {
			return text[token.Start:token.End], nil
		}
		return nil, nil
	}
}

func isContainer(raw []byte) bool { return len(raw) > 0 && (raw[0] == '{' || raw[0] == '[') }

// readsJSON takes a document that is not JSON as one in which nothing is found.
func readsJSON(result Kind, f func(found []byte) Value) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		path, err := compileJSONPath(c.args[1])
		if err != nil {
			return nil, err
		}
		return c.gives(Of(result), func(args []Eval) Eval {
			find := path.finder()
			return unary(func(document Value) (Value, error) {
				found, _ := find(document.text)
				return f(found), nil
			})(args)
		})
	}
}

func existsInJSON(found []byte) Value { return BoolValue(len(found) > 0 && found[0] != 'n') }

func queryJSON(found []byte) Value {
	var compact bytes.Buffer
	if !isContainer(found) || json.Compact(&compact, found) != nil {
		return Value{}
	}
	return BorrowText(compact.Bytes())
}

const opRaise = "ERROR"

// Raise is ERROR in JSON_VALUE's ON EMPTY and ON ERROR.
func Raise() *Expr {
	return &Expr{Op: opRaise, compile: func([]Eval) Eval { return nil }}
}

var errNoScalar = errors.New("the path leads to no scalar")

// JSONValue is JSON_VALUE with its clauses. Nil is NULL, for ON EMPTY and ON ERROR.
func (b Builder) JSONValue(document, pathText *Expr, returning Type, onEmpty, onError *Expr) (*Expr, error) {
	if kind := document.Type.Kind; kind != String && kind != Null {
		return nil, fmt.Errorf("JSON_VALUE reads a string, and this is %s: read a field of a ROW as r.name, and of a MAP as m['name']", document.Type)
	}
	path, err := compileJSONPath(pathText)
	if err != nil {
		return nil, err
	}
	args := []*Expr{document, pathText}
	for _, fallback := range []*Expr{cmp.Or(onEmpty, NullLiteral()), cmp.Or(onError, NullLiteral())} {
		if fallback.Op != opRaise {
			fallback, err = b.Cast(fallback, returning)
		}
		if err != nil {
			return nil, fmt.Errorf("the DEFAULT of JSON_VALUE: %w", err)
		}
		args = append(args, fallback)
	}
	return newExpr("JSON_VALUE", returning, args, func(args []Eval) Eval {
		find, reader := path.finder(), NewReader(returning, b.Zone)
		read := func(document string) (Value, error) {
			found, err := find(document)
			switch {
			case err != nil && !path.isLax:
				return Value{}, err
			case len(found) == 0 || isContainer(found):
				return Value{}, errNoScalar
			}
			return reader.JSON(found)
		}
		return func(row []Value) (Value, error) {
			document, err := args[0](row)
			if !document.present {
				return Value{}, err
			}
			v, err := read(document.text)
			fallback := args[3]
			switch {
			case v.present:
				return v, nil
			case err == nil || path.isLax && errors.Is(err, errNoScalar):
				fallback, err = args[2], errNoScalar
			}
			if fallback == nil {
				return Value{}, fmt.Errorf("JSON_VALUE at %s: %w", pathText.Value.text, err)
			}
			return fallback(row)
		}
	}), nil
}

func unquoteJSON(v []Value) Value {
	if text := bytes.TrimSpace(borrowBytes(v[0].text)); json.Valid(text) && text[0] == '"' {
		return BorrowText(unquote(text))
	}
	return v[0]
}

// jsonWriter writes an argument. As in Flink, the text of a nested JSON_OBJECT or JSON_ARRAY is not quoted again.
func jsonWriter(arg *Expr) func(out []byte, v Value) []byte {
	if arg.Op == "JSON_OBJECT" || arg.Op == "JSON_ARRAY" {
		return func(out []byte, v Value) []byte { return append(out, v.text...) }
	}
	return arg.Type.AppendJSON
}

func bindJSONString(c *call) (*Expr, error) {
	write := c.args[0].Type.AppendJSON
	return builds(func(out []byte, v []Value) []byte { return write(out, v[0]) })(c)
}

// jsonText is never made a constant, since jsonWriter must still know it.
func (c *call) jsonText(f func(out []byte, v []Value) []byte) (*Expr, error) {
	return &Expr{Op: c.name, Type: Of(String), Args: c.args, compile: building(nullable, f)}, nil
}

func bindJSONArray(c *call) (*Expr, error) {
	return c.jsonText(func(out []byte, v []Value) []byte {
		out = append(out, '[')
		for i, arg := range c.args {
			if v[i].present {
				out = append(jsonWriter(arg)(out, v[i]), ',')
			}
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	})
}

func bindJSONObject(c *call) (*Expr, error) {
	var keys []int
	for i := 0; i < len(c.args); i += 2 {
		if key := c.args[i]; i+1 == len(c.args) || !key.IsConstant() || key.Type.Kind != String {
			return nil, errors.New("JSON_OBJECT takes keys in quotes, each with a value: write JSON_OBJECT('id' VALUE id)")
		}
		keys = append(keys, i)
	}
	slices.SortFunc(keys, func(a, b int) int { return strings.Compare(c.args[a].Value.text, c.args[b].Value.text) })
	return c.jsonText(func(out []byte, v []Value) []byte {
		out = append(out, '{')
		for _, i := range keys {
			out = append(jsonscan.AppendQuoted(out, borrowBytes(v[i].text)), ':')
			out = append(jsonWriter(c.args[i+1])(out, v[i+1]), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	})
}
