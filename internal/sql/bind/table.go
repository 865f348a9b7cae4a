package bind

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
	"example.com/tidemark/windowing"
)

func (b *binder) table(declared *syntax.Table) *Table {
	declared = b.withLike(declared)
	if declared.Elements == nil {
		panic(syntax.Errorf(declared.Name.Last().Pos, "%s has no columns", declared.Name.Last()).WithFix("List them after its name, as in (id BIGINT, ts TIMESTAMP(3))."))
	}
	b.spend(declared.Name.Last().Pos, len(declared.Elements)+len(declared.Options))
	table := &Table{Name: declared.Name.Last().String(), Options: map[string]string{}, Time: NoColumn, declared: declared}
	for _, option := range declared.Options {
		table.Options[string(option.Key)] = string(option.Value)
	}
	var columns []*syntax.Column
	taken := map[string]bool{}
	for _, element := range declared.Elements {
		if column := element.Column; column != nil {
			if taken[column.Name.String()] {
				panic(syntax.Errorf(column.Name.Pos, "the column %s is declared twice", column.Name).WithFix("Rename or remove one of them."))
			}
			taken[column.Name.String()] = true
			columns = append(columns, column)
			table.Columns = append(table.Columns, storedColumn(column))
		}
	}
	// A computed column reads only those that are not, as in Flink.
	stored := &scope{binder: b, clause: "a computed column"}
	for i, column := range columns {
		if column.Computed == nil {
			stored.fields = append(stored.fields, table.field(i, i))
		}
	}
	for i, column := range columns {
		if column.Computed != nil {
			table.Columns[i].compute(stored, column.Computed.Tree())
		}
	}
	for _, element := range declared.Elements {
		switch {
		case element.Watermark != nil:
			b.watermark(table, element.Watermark)
		case element.PrimaryKey != nil:
			table.setPrimaryKey(element.PrimaryKey...)
		case element.Column.PrimaryKey:
			table.setPrimaryKey(element.Column.Name)
		}
	}
	return table
}

func storedColumn(declared *syntax.Column) TableColumn {
	column := TableColumn{Field: expr.Field{Name: declared.Name.String()}, isVirtual: declared.Virtual}
	if declared.Metadata {
		column.Metadata = cmp.Or(string(declared.MetadataKey), column.Name)
	}
	if declared.Type != nil {
		column.Type = typeOf(declared.Type, func(err *syntax.Error) { column.unusable = err })
	}
	return column
}

func (c *TableColumn) compute(stored *scope, value *syntax.Node) {
	c.unusable = stored.firstClockRead(value)
	if c.unusable != nil {
		c.unusable.Fix += " If a * selects " + c.Name + ", remove the column, or name the others."
		c.Value = expr.NullLiteral()
		return
	}
	c.Value = stored.bind(value)
	c.Type = c.Value.Type
}

func (b *binder) firstClockRead(n *syntax.Node) *syntax.Error {
	b.spend(n.Pos, 1)
	for _, arg := range n.Args {
		if err := b.firstClockRead(arg); err != nil {
			return err
		}
	}
	return readsClock(n)
}

func (t *Table) field(index int, column ColumnID) field {
	c := &t.Columns[index]
	return field{table: t.Name, name: c.Name, value: expr.Column(column, c.Type), unusable: c.unusable}
}

func namesOf(columns []TableColumn) (names []string) {
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}

func (t *Table) setPrimaryKey(columns ...*syntax.Name) {
	if t.primaryKey != nil {
		panic(syntax.Errorf(columns[0].Pos, "%s has two primary keys", t.Name).WithFix("List the columns in one PRIMARY KEY (a, b) NOT ENFORCED."))
	}
	names := namesOf(t.Columns)
	for _, column := range columns {
		t.primaryKey = append(t.primaryKey, indexOfColumn(column, names))
	}
}

func (b *binder) watermark(table *Table, declared *syntax.Watermark) {
	name := declared.Column
	if table.Time != NoColumn {
		panic(syntax.Errorf(name.Pos, "%s has two watermarks", table.Name).WithFix("Remove one of them."))
	}
	table.Time = indexOfColumn(name, namesOf(table.Columns))
	if t := table.field(table.Time, table.Time).read().Type; !t.IsTimestamp() {
		panic(syntax.Errorf(name.Pos, "a watermark needs a timestamp, and %s is %s", name, t).
			WithFix("Declare it as TIMESTAMP(3) or TIMESTAMP_LTZ(3), or compute one, as in event_time AS TO_TIMESTAMP_LTZ(%s, 3).", name))
	}
	all := &scope{binder: b, clause: "WATERMARK"}
	for i := range table.Columns {
		all.fields = append(all.fields, table.field(i, i))
	}
	value := declared.Value.Tree()
	column, offset := NoColumn, int64(0)
	if value.Text != "SOURCE_WATERMARK" {
		column, offset = shiftedColumn(all.bind(value))
	}
	if column != table.Time || offset > 0 || offset < -int64(windowing.MaxDuration) {
		panic(syntax.Errorf(declared.Value.Pos, "a watermark is its column less a fixed delay of up to 50 years").
			WithFix("Write WATERMARK FOR %s AS %[1]s - INTERVAL '5' SECOND.", name))
	}
	table.Delay = time.Duration(-offset)
}

func (b *binder) scan(at syntax.Position, table *Table) *relation {
	b.spend(at, len(table.Columns))
	b.warnOfChangelog(table)
	scan := &Scan{Table: table}
	r := &relation{node: scan}
	for i, column := range table.Columns {
		scan.Columns = append(scan.Columns, b.newColumn(column.Name, column.Type))
		r.fields = append(r.fields, table.field(i, scan.Columns[i]))
	}
	if table.Time != NoColumn {
		r.times = []ColumnID{scan.Columns[table.Time]}
	}
	for _, index := range table.primaryKey {
		r.key = append(r.key, r.fields[index].value)
	}
	return r
}

var changelogFormats = []string{"debezium-json", "debezium-avro-confluent", "canal-json", "maxwell-json", "ogg-json"}

// warnOfChangelog is for a table whose messages Flink would unwrap, and read as updates and deletes.
func (b *binder) warnOfChangelog(table *Table) {
	format := cmp.Or(table.Options["value.format"], table.Options["format"])
	warning := fmt.Sprintf("The format '%s' of the table %s has no effect here: each message is one new row. Take the row out of its envelope with a mapping.", format, table.Name)
	if slices.Contains(changelogFormats, format) && !slices.Contains(b.Warnings, warning) {
		b.Warnings = append(b.Warnings, warning)
	}
}
