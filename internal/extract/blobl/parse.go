// Package blobl understands the simple part of Bloblang, which itself exposes no syntax tree.
//
// Parse takes a mapping of one expression (parse.go). Bloblang has no static types, so Compile
// makes expressions of internal/expr for one combination of the types of its inputs (compile.go,
// operators.go, methods.go). They give Bloblang's answer or an error, and never another answer:
// after an error the caller runs Bloblang. For any mapping, FindReads tells which fields it reads (reads.go).
//
// Each function takes only text that Bloblang has compiled, so none reports a syntax error.
package blobl

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/tidemark/internal/expr"
)

// MaxInputs is the most that a Mapping has.
const MaxInputs = 16

// maxNodes bounds the depth of recursion, and the work of each Compile.
const maxNodes = 512

// Input is a field or a piece of metadata that a mapping reads.
type Input struct {
	// Path is empty for the whole document, and for metadata.
	Path     []string
	Metadata string
	// AsText marks meta("name"), which gives a string.
	AsText bool
}

// Mapping is a parsed expression. It is safe for concurrent use.
type Mapping struct {
	Inputs []Input
	root   *node
}

// IsLookup reports a mapping that gives its only input as it is.
func (m *Mapping) IsLookup() bool { return m.root.op == opInput }

// The operations that are neither operators nor methods. A method's starts with its dot.
const (
	opInput   = "input"
	opLiteral = "literal"
	opArray   = "array"
	opObject  = "object"
	// opIf has a condition, a value and perhaps the value of its else.
	opIf = "if"
)

type node struct {
	op   string
	args []*node
	// input is an index into Mapping.Inputs.
	input   int
	literal operand
	// names are an object's, one for each argument.
	names []string
}

// precedence goes from the loosest. Unlike most languages, Bloblang ranks && with ||.
var precedence = [][]string{{"&&", "||"}, {"==", "!=", ">=", "<=", ">", "<"}, {"+", "-"}, {"*", "/", "%", "|"}}

const (
	quotedPattern = `"(?:[^"\\\n]|\\.)*"`
	// segmentPattern leaves names with escapes to Bloblang.
	segmentPattern = `(?:\w+|"[^"\\\n]+")`
)

var (
	spaceToken      = regexp.MustCompile(`^(?:\s|#[^\n]*)*`)
	assignmentToken = regexp.MustCompile(`^root[ \t]*=`)
	operatorToken   = regexp.MustCompile(`^(?:&&|\|\||[=!<>]=|[-+*/%<>|])`)
	numberToken     = regexp.MustCompile(`^\d+(?:\.\d+)?`)
	stringToken     = regexp.MustCompile(`^` + quotedPattern)
	wordToken       = regexp.MustCompile(`^[A-Za-z_]\w*`)
	segmentToken    = regexp.MustCompile(`^\.` + segmentPattern)
	methodToken     = regexp.MustCompile(`^\.\w+\(`)
	metadataToken   = regexp.MustCompile(`^@` + segmentPattern)
	lookupToken     = regexp.MustCompile(`^\("[^"\\\n]+"\)`)
	ifToken         = regexp.MustCompile(`^if\b`)
)

type parser struct {
	rest    string
	mapping Mapping
	nodes   int
	// failed is set at the first thing that is not simple. All text is then dropped, which ends each loop.
	failed bool
}

// Parse returns nil for a mapping that is not simple.
func Parse(text string) *Mapping {
	p := parser{rest: text}
	p.skipSpace()
	p.take(assignmentToken)
	p.mapping.root = p.expression()
	p.skipSpace()
	if p.failed || p.rest != "" || len(p.mapping.Inputs) > MaxInputs {
		return nil
	}
	return &p.mapping
}

func (p *parser) fail() *node {
	p.failed, p.rest = true, ""
	return &node{}
}

func (p *parser) take(token *regexp.Regexp) string {
	text := token.FindString(p.rest)
	p.rest = p.rest[len(text):]
	return text
}

func (p *parser) skipSpace() { p.take(spaceToken) }

func (p *parser) accept(text string) bool {
	p.skipSpace()
	var found bool
	p.rest, found = strings.CutPrefix(p.rest, text)
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.fail()
	}
}

func (p *parser) expression() *node { return p.binary(0) }

func (p *parser) binary(level int) *node {
	if level == len(precedence) {
		return p.unary()
	}
	left := p.binary(level + 1)
	for {
		p.skipSpace()
		if !slices.Contains(precedence[level], operatorToken.FindString(p.rest)) {
			return left
		}
		op := p.take(operatorToken)
		left = &node{op: op, args: []*node{left, p.binary(level + 1)}}
	}
}

func (p *parser) unary() *node {
	if p.accept("-") {
		return &node{op: "-", args: []*node{literal(Int, expr.IntValue(0)), p.term()}}
	}
	if p.accept("!") {
		return &node{op: "!", args: []*node{p.term()}}
	}
	return p.term()
}

// term is a primary and the methods called on it.
func (p *parser) term() *node {
	for target := p.primary(); ; {
		name := strings.TrimSuffix(p.take(methodToken), "(")
		if name == "" {
			return target
		}
		target = &node{op: name, args: []*node{target}}
		p.list(")", func() { target.args = append(target.args, p.expression()) })
		if name == ".number" && len(target.args) == 2 && target.args[1].literal.kind.isNumber() {
			// A default is a fallback.
			target = &node{op: "|", args: []*node{{op: name, args: target.args[:1]}, {op: name, args: target.args[1:]}}}
		} else if method, isKnown := methods[name]; !isKnown || len(target.args) != 1+method.parameters {
			return p.fail()
		}
		if p.isTooLarge() {
			return p.fail()
		}
	}
}

func (p *parser) isTooLarge() bool {
	p.nodes++
	return p.nodes > maxNodes
}

func (p *parser) list(closing string, item func()) {
	for !p.failed && !p.accept(closing) {
		item()
		if !p.accept(",") {
			p.expect(closing)
			return
		}
	}
}

func (p *parser) primary() *node {
	p.skipSpace()
	switch {
	case p.isTooLarge():
		return p.fail()
	case p.accept("("):
		inner := p.expression()
		p.expect(")")
		return inner
	case p.accept("["):
		array := &node{op: opArray}
		p.list("]", func() { array.args = append(array.args, p.expression()) })
		return array
	case p.accept("{"):
		return p.object()
	case p.take(ifToken) != "":
		return p.conditional()
	case strings.HasPrefix(p.rest, `"`):
		return literal(String, expr.TextValue(p.text()))
	case numberToken.MatchString(p.rest):
		return p.number()
	case metadataToken.MatchString(p.rest):
		return p.input(Input{Metadata: strings.Trim(p.take(metadataToken)[1:], `"`)})
	}
	return p.word()
}

func (p *parser) text() string {
	p.skipSpace()
	text, err := strconv.Unquote(p.take(stringToken))
	if err != nil || !utf8.ValidString(text) {
		p.fail()
	}
	return text
}

func (p *parser) number() *node {
	text := p.take(numberToken)
	kind, value := Number(text)
	if kind == Other {
		return p.fail()
	}
	return literal(kind, value)
}

func literal(kind Kind, value expr.Value) *node {
	return &node{op: opLiteral, literal: constant(kind, value)}
}

// object keeps its members in the order of their names, as canonical JSON has them.
func (p *parser) object() *node {
	object := &node{op: opObject}
	p.list("}", func() {
		name := p.text()
		p.expect(":")
		at, isRepeated := slices.BinarySearch(object.names, name)
		if isRepeated {
			p.fail()
		}
		object.names, object.args = slices.Insert(object.names, at, name), slices.Insert(object.args, at, p.expression())
	})
	return object
}

func (p *parser) conditional() *node {
	choice := &node{op: opIf, args: []*node{p.expression(), p.block()}}
	if !p.accept("else") {
		return choice
	}
	p.skipSpace()
	if p.take(ifToken) != "" {
		choice.args = append(choice.args, p.conditional())
	} else {
		choice.args = append(choice.args, p.block())
	}
	return choice
}

func (p *parser) block() *node {
	p.expect("{")
	inner := p.expression()
	p.expect("}")
	return inner
}

func (p *parser) word() *node {
	switch word := p.take(wordToken); word {
	case "true", "false":
		return literal(Bool, expr.BoolValue(word == "true"))
	case "null":
		return literal(Null, expr.Value{})
	case "meta", "metadata":
		lookup := p.take(lookupToken)
		if lookup == "" {
			return p.path([]string{word})
		}
		return p.input(Input{Metadata: lookup[len(`("`) : len(lookup)-len(`")`)], AsText: word == "meta"})
	case "this":
		return p.path(nil)
	case "", "root", "match":
		return p.fail()
	default:
		return p.path([]string{word})
	}
}

func (p *parser) path(path []string) *node {
	for !methodToken.MatchString(p.rest) && segmentToken.MatchString(p.rest) {
		path = append(path, strings.Trim(p.take(segmentToken)[1:], `"`))
	}
	if slices.ContainsFunc(path, isSpecialSegment) {
		return p.fail()
	}
	return p.input(Input{Path: path})
}

// isSpecialSegment spots what means more to Bloblang than a name: on an array, * is every element and 01 is the second.
func isSpecialSegment(segment string) bool {
	index, err := strconv.Atoi(segment)
	return segment == "*" || err == nil && strconv.Itoa(index) != segment
}

func (p *parser) input(input Input) *node {
	inputs := &p.mapping.Inputs
	index := slices.IndexFunc(*inputs, func(other Input) bool {
		return other.Metadata == input.Metadata && other.AsText == input.AsText && slices.Equal(other.Path, input.Path)
	})
	if index < 0 {
		index, *inputs = len(*inputs), append(*inputs, input)
	}
	return &node{op: opInput, input: index}
}
