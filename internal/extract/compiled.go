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
	// inputs and row each have the open document's inputs, in another form.
	inputs []value
	row    []expr.Value
	// trees is a stack of the texts of the trees being written.
	trees []byte

	variants []variant
}

// kinds has kindBits for each input, so that one comparison finds a variant.
type kinds uint64

const kindBits = 64 / blobl.MaxInputs

// variant is a mapping compiled for some kinds of input.
type variant struct {
	kinds  kinds
	result *blobl.Result
}

// compute reports false if the event must go to Bloblang.
func (t *readTask) compute(m *mapping, v *value) bool {
	c := &t.evaluators[m.index].compiledMapping
	if c.row == nil {
		c.inputs, c.row = make([]value, len(m.inputs)), make([]expr.Value, len(m.inputs))
	}
	var all kinds
	for i, input := range m.inputs {
		if !t.lookUpInput(input, &c.inputs[i]) {
			return false
		}
		var kind blobl.Kind
		kind, c.row[i] = c.inputs[i].operand()
		all |= kinds(kind) << (kindBits * i)
	}
	c.trees = c.trees[:0]
	result := c.variantFor(m.simple, all)
	return result != nil && c.render(result, v, &t.arena)
}

func (c *compiledMapping) variantFor(simple *blobl.Mapping, all kinds) *blobl.Result {
	for i := range c.variants {
		if c.variants[i].kinds == all {
			return c.variants[i].result
		}
	}
	if len(c.variants) == maxVariants {
		return nil
	}
	each := make([]blobl.Kind, len(c.row))
	for i := range each {
		each[i] = blobl.Kind(all >> (kindBits * i) & (1<<kindBits - 1))
	}
	result := simple.Compile(each)
	c.variants = append(c.variants, variant{all, result})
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
		v.set(isBool, falseText)
		if computed.Bool() {
			v.text = trueText
		}
	case blobl.Int:
		*v = a.integer(computed.Int())
	case blobl.Float:
		*v = value{kind: isNumber, text: a.keep(strconv.AppendFloat(*a, computed.Float(), 'f', -1, 64))}
		return !math.IsInf(computed.Float(), 0) && !math.IsNaN(computed.Float())
	case blobl.String:
		v.set(isQuoted, a.keep(append(append(append(*a, '"'), computed.Text()...), '"')))
		if !jsonscan.IsPlain(v.content()) {
			v.set(isString, v.content())
		}
	case blobl.Null, blobl.Other:
		*v = value{}
	}
	return true
}

// renderTree writes an array or an object as JSON. It reaches the arena only when it is whole, since its parts use that too.
func (c *compiledMapping) renderTree(result *blobl.Result, v *value, a *arena) bool {
	opening, closing := byte('['), byte(']')
	if result.Shape == blobl.Object {
		opening, closing = '{', '}'
	}
	start, isCanonical := len(c.trees), true
	c.trees = append(c.trees, opening)
	for i, source := range result.Parts {
		part := v
		if source.Shape == blobl.Copied {
			part = &c.inputs[source.Input]
		} else if !c.render(source, part, a) {
			return false
		}
		if part.native != nil || part.isForeign && part.kind != isNumber || part.kind == isString && !utf8.Valid(part.text) {
			return false
		}
		if i > 0 {
			c.trees = append(c.trees, ',')
		}
		if result.Shape == blobl.Object {
			c.trees = append(jsonscan.AppendQuoted(c.trees, []byte(result.Names[i])), ':')
		}
		switch part.kind {
		case isNull:
			c.trees = append(c.trees, "null"...)
		case isString:
			c.trees = jsonscan.AppendQuoted(c.trees, part.text)
		default:
			c.trees, isCanonical = append(c.trees, part.text...), isCanonical && (part.kind == isBool || part.isCanonical())
		}
	}
	v.set(isTree, a.keep(append(append(*a, c.trees[start:]...), closing)))
	v.isCanonicalTree, c.trees = isCanonical, c.trees[:start]
	// A copied tree adds its own depth to the literal's, and a foreign number may be NaN.
	return isCanonical || json.Valid(v.text) && bytes.Count(v.text, []byte("["))+bytes.Count(v.text, []byte("{")) <= jsonscan.MaxDepth
}
