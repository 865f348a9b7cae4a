package extract

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf8"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/extract/blobl"
	"example.com/tidemark/internal/extract/jsonscan"
)

// maxVariants bounds the compiling for one mapping, whose inputs may come in any mix of kinds.
const maxVariants = 64

// compiledMapping is one read task's means to compute a simple mapping without Bloblang.
type compiledMapping struct {
	// inputs, kinds and row each have the open document's inputs, in another form.
	inputs []value
	kinds  [blobl.MaxInputs]blobl.Kind
	row    []expr.Value
	// parts is a stack of the members of the trees being written.
	parts []value

	variants []variant
}

// variant is a mapping compiled for some kinds of input.
type variant struct {
	kinds  [blobl.MaxInputs]blobl.Kind
	result *blobl.Result
}

// compute reports false if the event must go to Bloblang.
func (t *readTask) compute(m *mapping, v *value) bool {
	c := &t.evaluators[m.index].compiledMapping
	if c.row == nil {
		c.inputs, c.row = make([]value, len(m.inputs)), make([]expr.Value, len(m.inputs))
	}
	for i, input := range m.inputs {
		if !t.lookUpInput(input, &c.inputs[i]) {
			return false
		}
		c.kinds[i], c.row[i] = c.inputs[i].operand()
	}
	result := c.variantFor(m.simple)
	return result != nil && c.render(result, v, &t.arena)
}

func (c *compiledMapping) variantFor(simple *blobl.Mapping) *blobl.Result {
	for i := range c.variants {
		if c.variants[i].kinds == c.kinds {
			return c.variants[i].result
		}
	}
	if len(c.variants) == maxVariants {
		return nil
	}
	result := simple.Compile(c.kinds[:len(c.row)])
	c.variants = append(c.variants, variant{c.kinds, result})
	return result
}

func (v *value) operand() (blobl.Kind, expr.Value) {
	switch {
	case v.isForeign:
	case v.kind == isNull:
		return blobl.Null, expr.Value{}
	case v.kind == isBool:
		return blobl.Bool, expr.BoolValue(v.isTrue())
	case v.kind == isNumber:
		return blobl.Number(expr.BorrowText(v.text).Text())
	case v.kind == isQuoted, v.kind == isString && utf8.Valid(v.text):
		return blobl.String, expr.BorrowText(v.content())
	}
	return blobl.Other, expr.Value{}
}

func (c *compiledMapping) render(result *blobl.Result, v *value, a *arena) bool {
	switch result.Shape {
	case blobl.Copied:
		*v = c.inputs[result.Input]
		return true
	case blobl.Array, blobl.Object:
		return c.renderTree(result, v, a)
	case blobl.Computed, blobl.Chosen:
	}
	computed, err := result.Eval(c.row)
	switch {
	case err != nil:
		return false
	case result.Shape == blobl.Computed:
		return a.setComputed(v, result.Kind, computed)
	case computed.Bool():
		return c.render(result.Parts[0], v, a)
	}
	return c.render(result.Parts[1], v, a)
}

var trueText, falseText = []byte("true"), []byte("false")

// setComputed gives what valueOf would for Bloblang's result.
func (a *arena) setComputed(v *value, kind blobl.Kind, computed expr.Value) bool {
	switch kind {
	case blobl.Bool:
		*v = value{kind: isBool, text: falseText}
		if computed.Bool() {
			v.text = trueText
		}
	case blobl.Int:
		*v = a.integer(computed.Int())
	case blobl.Float:
		*v = value{kind: isNumber, text: a.keep(strconv.AppendFloat(*a, computed.Float(), 'f', -1, 64))}
		return !math.IsInf(computed.Float(), 0) && !math.IsNaN(computed.Float())
	case blobl.String:
		quoted := a.keep(append(append(append(*a, '"'), computed.Text()...), '"'))
		*v = value{kind: isQuoted, text: quoted}
		if !jsonscan.IsPlain(v.content()) {
			*v = value{kind: isString, text: v.content()}
		}
	case blobl.Null, blobl.Other:
		*v = value{}
	}
	return true
}

// renderTree writes an array or an object as JSON. Its parts come first, since they use the arena too.
func (c *compiledMapping) renderTree(result *blobl.Result, v *value, a *arena) bool {
	first := len(c.parts)
	defer func() { c.parts = c.parts[:first] }()
	for _, part := range result.Parts {
		if !c.render(part, v, a) || v.native != nil || v.isForeign && v.kind != isNumber || v.kind == isString && !utf8.Valid(v.text) {
			return false
		}
		c.parts = append(c.parts, *v)
	}
	brackets := "[]"
	if result.Shape == blobl.Object {
		brackets = "{}"
	}
	text, isCanonical := append(*a, brackets[0]), true
	for i := range result.Parts {
		if i > 0 {
			text = append(text, ',')
		}
		if result.Shape == blobl.Object {
			text = append(jsonscan.AppendQuoted(text, []byte(result.Names[i])), ':')
		}
		switch part := &c.parts[first+i]; part.kind {
		case isNull:
			text = append(text, "null"...)
		case isString:
			text = jsonscan.AppendQuoted(text, part.text)
		default:
			text, isCanonical = append(text, part.text...), isCanonical && (part.kind == isBool || part.isCanonical())
		}
	}
	*v = value{kind: isTree, text: a.keep(append(text, brackets[1])), isCanonicalTree: isCanonical}
	// A copied tree adds its own depth to the literal's, and a foreign number may be NaN.
	return isCanonical || json.Valid(v.text) && bytes.Count(v.text, []byte("["))+bytes.Count(v.text, []byte("{")) <= jsonscan.MaxDepth
}
