package bind

import (
	"maps"
	"slices"
	"strconv"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
)

var kinds = map[string]expr.Kind{
	"BOOLEAN": expr.Boolean, "TINYINT": expr.TinyInt, "SMALLINT": expr.SmallInt, "INT": expr.Int, "INTEGER": expr.Int,
	"BIGINT": expr.BigInt, "DECIMAL": expr.Decimal, "DEC": expr.Decimal, "NUMERIC": expr.Decimal,
	"FLOAT": expr.Float, "REAL": expr.Float, "DOUBLE": expr.Double,
	"STRING": expr.String, "VARCHAR": expr.String, "CHAR": expr.String, "CHARACTER": expr.String, "CHARACTER VARYING": expr.String,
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
	case declared.Multiset != nil:
		unsupported(syntax.Errorf(declared.Pos, "the type MULTISET is not supported").WithFix("Use an ARRAY."))
		return expr.Of(expr.String)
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
