package syntax

import "strings"

// Kind says which fields of a Node are set.
type Kind int

// The kinds of Node.
const (
	// Reference is a column or a table, called Text.
	Reference Kind = iota
	// Member is the field or column Text of Args[0].
	Member
	// Literal is Text, of the type LiteralType.
	Literal
	// Duration is Interval.
	Duration
	// Cast is CAST or TRY_CAST, as Text says, of Args[0] to Type.
	Cast
	// Call is the function or operator Text, in upper case, of Args.
	Call
)

// Node is an expression with precedence applied, and with every special form written as a call.
type Node struct {
	Pos  Position
	Kind Kind
	Text string
	Args []*Node

	// LiteralType is NUMBER, STRING, BOOLEAN, NULL, DATE, TIME or TIMESTAMP.
	LiteralType string
	Interval    *Interval
	// Type is a cast's, or what JSON_VALUE returns.
	Type *Type

	Star, Distinct bool
	// Nulls is IGNORE, RESPECT or empty.
	Nulls  string
	Filter *Node
	Over   *Over
	// Fallbacks are JSON_VALUE's.
	Fallbacks []Fallback
}

// Fallback is what JSON_VALUE gives ON EMPTY or ON ERROR: an error, a default, or else null.
type Fallback struct {
	OnEmpty, Error bool
	Default        *Node
}

func callOf(at Position, name string, args ...*Node) *Node {
	return &Node{Pos: at, Kind: Call, Text: name, Args: args}
}

func literalOf(at Position, literalType, text string) *Node {
	return &Node{Pos: at, Kind: Literal, LiteralType: literalType, Text: text}
}

func trees[T interface{ Tree() *Node }](parsed []T) []*Node {
	nodes := make([]*Node, len(parsed))
	for i, each := range parsed {
		nodes[i] = each.Tree()
	}
	return nodes
}

// balanced joins terms by AND or OR in a tree of the least depth, so that a long list is not a deep one.
func balanced(operator string, terms []*Node) *Node {
	if len(terms) == 1 {
		return terms[0]
	}
	half := (len(terms) + 1) / 2
	return callOf(terms[0].Pos, operator, balanced(operator, terms[:half]), balanced(operator, terms[half:]))
}

// Tree gives the expression's meaning. That of a clause that is absent is nil.
func (e *Expression) Tree() *Node {
	if e == nil {
		return nil
	}
	return balanced("OR", trees(e.Terms))
}

func (c *conjunction) Tree() *Node { return balanced("AND", trees(c.Terms)) }

func (p *predicate) Tree() *Node {
	node := p.Value.Tree()
	for _, test := range p.Tests {
		node = test.of(node)
	}
	for range p.Nots {
		node = callOf(p.Pos, "NOT", node)
	}
	return node
}

func (t *test) of(subject *Node) *Node {
	var node *Node
	switch {
	case t.Compare == "=":
		return equality(t.Pos, subject, t.With.Tree())
	case (t.Compare == "<>" || t.Compare == "!=") && subject.IsRow():
		return callOf(t.Pos, "NOT", equality(t.Pos, subject, t.With.Tree()))
	case t.Compare != "":
		return callOf(t.Pos, strings.Replace(t.Compare, "!=", "<>", 1), subject, t.With.Tree())
	case t.Distinct != nil:
		return callOf(t.Pos, strings.Join(strings.Fields("IS "+string(t.Is)+" DISTINCT FROM"), " "), subject, t.Distinct.Tree())
	case t.Is == "NOT JSON":
		return callOf(t.Pos, "NOT", callOf(t.Pos, "IS JSON", subject))
	case t.Is != "":
		return callOf(t.Pos, "IS "+string(t.Is), subject)
	case t.Between != nil:
		low, high := t.Between[0].Tree(), t.Between[1].Tree()
		node = callOf(t.Pos, "BETWEEN", subject, low, high)
		if t.Symmetric {
			node = callOf(t.Pos, "OR", node, callOf(t.Pos, "BETWEEN", subject, high, low))
		}
	case t.In != nil && subject.IsRow():
		node = equalsAny(subject, trees(t.In))
	case t.In != nil:
		node = callOf(t.Pos, "IN", append([]*Node{subject}, trees(t.In)...)...)
	default:
		node = callOf(t.Pos, string(t.Matcher), append([]*Node{subject}, trees(t.Pattern)...)...)
	}
	if t.Not {
		return callOf(t.Pos, "NOT", node)
	}
	return node
}

// IsRow matches (a, b) and ROW(a, b).
func (n *Node) IsRow() bool { return n.Kind == Call && n.Text == "ROW" && len(n.Args) > 0 }

// equality compares two rows field by field, so that a NULL in one makes the answer unknown, and a join finds its keys.
func equality(at Position, a, b *Node) *Node {
	if !a.IsRow() || !b.IsRow() || len(a.Args) != len(b.Args) {
		return callOf(at, "=", a, b)
	}
	fields := make([]*Node, len(a.Args))
	for i := range fields {
		fields[i] = callOf(at, "=", a.Args[i], b.Args[i])
	}
	return balanced("AND", fields)
}

func equalsAny(subject *Node, values []*Node) *Node {
	for i, value := range values {
		values[i] = equality(value.Pos, subject, value)
	}
	return balanced("OR", values)
}

// Tree binds *, /, % and || tighter than + and -, as Flink does.
func (a *arithmetic) Tree() *Node {
	sum := a.First.Tree()
	product := &sum
	for _, next := range a.Rest {
		if next.Operator == "+" || next.Operator == "-" {
			sum = callOf(next.Pos, next.Operator, sum, next.Operand.Tree())
			product = &sum.Args[1]
		} else {
			*product = callOf(next.Pos, next.Operator, *product, next.Operand.Tree())
		}
	}
	return sum
}

func (o *operand) Tree() *Node {
	node := o.Value.Tree()
	for _, next := range o.Selectors {
		if next.Field != nil {
			node = &Node{Pos: next.Field.Pos, Kind: Member, Text: next.Field.String(), Args: []*Node{node}}
		} else {
			node = callOf(next.Pos, "ITEM", node, next.Index.Tree())
		}
	}
	switch {
	case strings.Count(strings.Join(o.Signs, ""), "-")%2 == 0:
		return node
	case o.Value.Number != "" && o.Selectors == nil:
		// The sign belongs to the number, or the lowest BIGINT could not be written.
		return literalOf(o.Pos, "NUMBER", "-"+o.Value.Number)
	}
	return callOf(o.Pos, "-", node)
}

func (p *primary) Tree() *Node {
	switch {
	case p.Number != "":
		return literalOf(p.Pos, "NUMBER", p.Number)
	case p.String != nil:
		return literalOf(p.Pos, "STRING", string(*p.String))
	case p.Constant == "NULL":
		return literalOf(p.Pos, "NULL", "NULL")
	case p.Constant != "":
		return literalOf(p.Pos, "BOOLEAN", string(p.Constant))
	case p.Interval != nil:
		return &Node{Pos: p.Pos, Kind: Duration, Interval: p.Interval}
	case p.Case != nil:
		return p.Case.tree(p.Pos)
	case len(p.Nested) == 1:
		return p.Nested[0].Tree()
	case p.Nested != nil:
		return callOf(p.Pos, "ROW", trees(p.Nested)...)
	case p.Typed != nil:
		return literalOf(p.Pos, string(p.Typed.Type), string(p.Typed.Text))
	case p.Special != nil:
		return p.Special.tree(p.Pos)
	case p.Call != nil:
		return p.Call.tree(p.Pos)
	}
	return &Node{Pos: p.Pos, Kind: Reference, Text: p.Name.String()}
}

// tree gives CASE(condition, value, ..., otherwise).
func (c *caseForm) tree(at Position) *Node {
	var args []*Node
	subject := c.Subject.Tree()
	for _, branch := range c.Branches {
		conditions := trees(branch.When)
		if subject != nil {
			conditions = []*Node{equalsAny(subject, conditions)}
		}
		args = append(args, balanced("OR", conditions), branch.Then.Tree())
	}
	otherwise := literalOf(at, "NULL", "NULL")
	if c.Else != nil {
		otherwise = c.Else.Tree()
	}
	return callOf(at, "CASE", append(args, otherwise)...)
}

var trimFunctions = map[Keyword]string{"": "BTRIM", "BOTH": "BTRIM", "LEADING": "LTRIM", "TRAILING": "RTRIM"}

func (s *special) tree(at Position) *Node {
	switch {
	case s.Cast != "":
		return &Node{Pos: at, Kind: Cast, Text: string(s.Cast), Args: []*Node{s.CastValue.Tree()}, Type: s.CastType}
	case s.Unit != "":
		return callOf(at, "EXTRACT", literalOf(at, "STRING", string(s.Unit)), s.Extracted.Tree())
	case s.Position != nil:
		return callOf(at, "POSITION", trees(s.Position)...)
	case len(s.Trim) == 1:
		return callOf(at, trimFunctions[s.TrimSide], s.Trim[0].Tree())
	case len(s.Trim) == 2:
		return callOf(at, trimFunctions[s.TrimSide], s.Trim[1].Tree(), s.Trim[0].Tree())
	case s.Container != "":
		return callOf(at, string(s.Container), trees(s.Elements)...)
	}
	object := callOf(at, "JSON_OBJECT")
	for _, each := range s.Members {
		object.Args = append(object.Args, each.Key.Tree(), each.Value.Tree())
	}
	return object
}

// tree writes a unit of time as a string.
func (c *call) tree(at Position) *Node {
	node := callOf(at, strings.ToUpper(string(c.Name)), trees(c.Arguments)...)
	node.Star, node.Distinct, node.Nulls = c.Star, c.Distinct, string(c.Nulls)
	node.Type, node.Filter, node.Over = c.Returning, c.Filter.Tree(), c.Over
	for _, each := range c.Fallbacks {
		node.Fallbacks = append(node.Fallbacks, Fallback{each.On == "EMPTY", each.Error, each.Default.Tree()})
	}
	if c.To != "" {
		node.Args = append(node.Args, literalOf(at, "STRING", string(c.To)))
	}
	takesUnit := node.Text == "TIMESTAMPADD" || node.Text == "TIMESTAMPDIFF"
	if takesUnit && len(node.Args) > 0 && node.Args[0].Kind == Reference {
		node.Args[0] = literalOf(node.Args[0].Pos, "STRING", strings.TrimPrefix(strings.ToUpper(node.Args[0].Text), "SQL_TSI_"))
	}
	return node
}
