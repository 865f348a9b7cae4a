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
	negated := t.Not
	switch {
	case t.Compare != "":
		node = callOf(t.Pos, strings.Replace(t.Compare, "!=", "<>", 1), subject, t.With.Tree())
	case t.Distinct != nil:
		node, negated = callOf(t.Pos, "IS DISTINCT FROM", subject, t.Distinct.Tree()), t.Is == "NOT"
	case t.Is != "":
		var what string
		what, negated = strings.CutPrefix(string(t.Is), "NOT ")
		node = callOf(t.Pos, "IS "+strings.Replace(what, "UNKNOWN", "NULL", 1), subject)
	case t.Between != nil:
		node = callOf(t.Pos, "BETWEEN", subject, t.Between[0].Tree(), t.Between[1].Tree())
	case t.In != nil:
		node = callOf(t.Pos, "IN", append([]*Node{subject}, trees(t.In)...)...)
	default:
		node = callOf(t.Pos, "LIKE", append([]*Node{subject}, trees(t.Like)...)...)
	}
	if negated {
		return callOf(t.Pos, "NOT", node)
	}
	return node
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
	case p.Nested != nil:
		return p.Nested.Tree()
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
			for i, value := range conditions {
				conditions[i] = callOf(value.Pos, "=", subject, value)
			}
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
	}
	return callOf(at, string(s.Container), trees(s.Elements)...)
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
		node.Args[0] = literalOf(node.Args[0].Pos, "STRING", strings.ToUpper(node.Args[0].Text))
	}
	return node
}
