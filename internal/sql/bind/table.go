package bind

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
	"example.com/tidemark/windowing"
)

func (b *binder) table(declared *syntax.Table) *Table {
	table := &Table{Name: declared.Name.Last().String(), Options: map[string]string{}, Time: NoColumn}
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
	if c.unusable = readsClock(value); c.unusable != nil {
		c.Value = expr.NullLiteral()
		return
	}
	c.Value = stored.bind(value)
	c.Type = c.Value.Type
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

var kinds = map[string]expr.Kind{
	"BOOLEAN": expr.Boolean, "TINYINT": expr.TinyInt, "SMALLINT": expr.SmallInt, "INT": expr.Int, "INTEGER": expr.Int,
	"BIGINT": expr.BigInt, "DECIMAL": expr.Decimal, "DEC": expr.Decimal, "NUMERIC": expr.Decimal,
	"FLOAT": expr.Float, "REAL": expr.Float, "DOUBLE": expr.Double,
	"STRING": expr.String, "VARCHAR": expr.String, "CHAR": expr.String, "CHARACTER": expr.String,
	"DATE": expr.Date, "TIME": expr.Time, "TIMESTAMP": expr.Timestamp, "TIMESTAMP_LTZ": expr.TimestampLTZ,
}

// foreignTypes has our word for the types of other databases.
var foreignTypes = map[string]string{
	"TEXT": "STRING", "JSON": "STRING", "UUID": "STRING", "LONG": "BIGINT", "BOOL": "BOOLEAN", "NUMBER": "DECIMAL(10, 2)",
	"DATETIME": "TIMESTAMP(3)", "TIMESTAMPTZ": "TIMESTAMP_LTZ(3)",
}

// typeOf calls unsupported for a type that Flink has and we lack.
func typeOf(declared *syntax.Type, unsupported func(*syntax.Error)) expr.Type {
	name := string(declared.Name)
	kind, isKnown := kinds[name]
	switch {
	case declared.Fields != nil:
		var fields []expr.Field
		for _, f := range declared.Fields {
			fields = append(fields, expr.Field{Name: f.Name.String(), Type: typeOf(f.Type, unsupported)})
		}
		return expr.RowOf(fields...)
	case declared.Element != nil:
		return expr.ArrayOf(typeOf(declared.Element, unsupported))
	case declared.KeyValue != nil:
		return expr.MapOf(typeOf(declared.KeyValue[0], unsupported), typeOf(declared.KeyValue[1], unsupported))
	case name == "BYTES" || name == "BINARY" || name == "VARBINARY" || name == "VARIANT":
		unsupported(syntax.Errorf(declared.Pos, "the type %s is not supported", name).WithFix("Use STRING, or leave the column out of the query."))
		return expr.Of(expr.String)
	case foreignTypes[name] != "":
		panic(syntax.Errorf(declared.Pos, "unknown type %s", name).WithFix("Write %s.", foreignTypes[name]))
	case !isKnown:
		panic(unknown(declared.Pos, "type", name, slices.Sorted(maps.Keys(kinds)), ""))
	case kind == expr.Timestamp && declared.LocalZone:
		kind = expr.TimestampLTZ
	}
	return sizedType(declared, kind)
}

func sizedType(declared *syntax.Type, kind expr.Kind) expr.Type {
	size := func(index, otherwise, least, most int) int {
		if index >= len(declared.Sizes) {
			return otherwise
		}
		n, err := strconv.Atoi(declared.Sizes[index])
		if err != nil || n < least || n > most {
			panic(syntax.Errorf(declared.Pos, "%s cannot have the size %s", declared.Name, declared.Sizes[index]).
				WithFix("Give a whole number from %d to %d.", least, most))
		}
		return n
	}
	const unbounded = 1<<31 - 1
	t := expr.Of(kind)
	switch {
	case kind == expr.Decimal:
		precision := size(0, 10, 1, expr.MaxPrecision)
		return expr.DecimalOf(precision, size(1, 0, 0, precision))
	case kind == expr.Time:
		t.Precision = size(0, 0, 0, 9)
	case t.IsTimestamp():
		t.Precision = size(0, 6, 0, 9)
	case declared.Name == "CHAR" || declared.Name == "CHARACTER":
		t.Precision, t.Padded = size(0, 1, 1, maxPaddedLength), true
	case kind == expr.String:
		t.Precision = size(0, 0, 1, unbounded) % unbounded
	case declared.Sizes != nil:
		panic(syntax.Errorf(declared.Pos, "%s takes no size", declared.Name).WithFix("Remove the parentheses."))
	}
	return t
}

// maxPaddedLength keeps a CAST to CHAR(n) from filling the memory with spaces.
const maxPaddedLength = 1 << 16
