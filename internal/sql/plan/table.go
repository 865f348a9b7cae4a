package plan

import (
	"maps"
	"slices"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/bind"
	"example.com/tidemark/internal/sql/syntax"
)

// Table says how to make a table's rows from messages. A row has the Fields, and then the Computed.
type Table struct {
	Name    string
	Options map[string]string
	// Physical names every column that is declared as part of the message, used or not.
	Physical []string
	Fields   []Field
	Computed []Computed
	// TimeColumn is the place in the row of the event time, or -1.
	TimeColumn int
	Delay      time.Duration
	// LateBehindWatermark makes a row late if its time is before the table's watermark.
	// Otherwise a window aggregate decides, or no row is late.
	LateBehindWatermark bool
}

// TimeName names the event time of a table that has one.
func (t *Table) TimeName() string {
	if t.TimeColumn < len(t.Fields) {
		return t.Fields[t.TimeColumn].Name
	}
	return t.Computed[t.TimeColumn-len(t.Fields)].Name
}

// Field is read from a message.
type Field struct {
	Name string
	// Metadata is the key that it is read from, or empty if it is in the payload.
	Metadata string
	Type     expr.Type
}

// Computed is a value of a row's Fields.
type Computed struct {
	Name  string
	Value *expr.Expr
}

// tableUse is what the plan has asked of a table so far.
type tableUse struct {
	Table
	// readers has the place in the script of each window aggregate that reads nothing
	// else. The zero Position stands for all other readers.
	readers map[syntax.Position]bool
}

func (t *tableUse) read(column bind.TableColumn) *expr.Expr {
	at := slices.IndexFunc(t.Fields, func(f Field) bool {
		return f.Name == column.Name && f.Metadata == column.Metadata && f.Type.Equal(column.Type)
	})
	if at < 0 {
		at, t.Fields = len(t.Fields), append(t.Fields, Field{column.Name, column.Metadata, column.Type})
	}
	return expr.Column(at, column.Type)
}

func (t *tableUse) value(table *bind.Table, index int) *expr.Expr {
	column := table.Columns[index]
	if column.Value == nil {
		return t.read(column)
	}
	return column.Value.Substitute(func(source *expr.Expr) *expr.Expr { return t.read(table.Columns[source.Index]) })
}

func (p *planner) use(table *bind.Table) *tableUse {
	if p.tables[table.Name] == nil {
		// A stored query's table takes its options and its delay from the script of today.
		if at := slices.IndexFunc(p.query.Sources, func(t *bind.Table) bool { return t.Name == table.Name }); at >= 0 {
			table = p.query.Sources[at]
		}
		use := &tableUse{Table{Name: table.Name, Options: table.Options, Delay: table.Delay, TimeColumn: -1}, map[syntax.Position]bool{}}
		for _, column := range table.Columns {
			if column.Value == nil && column.Metadata == "" {
				use.Physical = append(use.Physical, column.Name)
			}
		}
		p.tables[table.Name] = use
	}
	return p.tables[table.Name]
}

func (p *planner) tableNames() []string { return slices.Sorted(maps.Keys(p.tables)) }

func (p *planner) scan(n *bind.Scan, wanted demand) *stream {
	use := p.use(n.Table)
	s := &stream{
		input:  operator.Input{IsTable: true, Index: slices.Index(p.tableNames(), use.Name)},
		values: map[bind.ColumnID]*expr.Expr{}, tables: []*tableUse{use},
	}
	for i, column := range n.Columns {
		if wanted.columns[column] || i == n.Table.Time {
			s.values[column] = use.value(n.Table, i)
		}
	}
	for _, field := range use.Fields {
		s.fields = append(s.fields, expr.Field{Name: field.Name, Type: field.Type})
	}
	if n.Table.Time == bind.NoColumn {
		return s
	}
	column, declared := n.Columns[n.Table.Time], n.Table.Columns[n.Table.Time]
	if value := s.values[column]; !value.IsColumn() {
		use.Computed = []Computed{{declared.Name, value}}
		s.fields = append(s.fields, declared.Field)
		s.setColumns(len(use.Fields), column)
	}
	use.TimeColumn = s.values[column].Index
	return s
}

// noteReader records that a stream's rows meet state or become results. aggregate is zero for any but a window aggregate.
func (p *planner) noteReader(s *stream, aggregate syntax.Position) {
	if s.isAfterState || slices.ContainsFunc(s.tables, func(t *tableUse) bool { return t != s.tables[0] }) {
		aggregate = syntax.Position{}
	}
	for _, table := range s.tables {
		table.readers[aggregate] = true
	}
}

func (p *planner) finishTables() {
	for _, name := range p.tableNames() {
		use := p.tables[name]
		onlyFeedsAggregate := len(use.readers) == 1 && !use.readers[syntax.Position{}]
		use.LateBehindWatermark = p.stateful > 0 && use.TimeColumn >= 0 && !onlyFeedsAggregate
		p.Tables = append(p.Tables, use.Table)
	}
}
