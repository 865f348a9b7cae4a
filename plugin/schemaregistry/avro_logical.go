package schemaregistry

import (
	"fmt"
	"time"

	"github.com/twmb/avro"
)

// timeType is a count of units since 1970, or since midnight, and its form as text.
type timeType struct {
	unit   time.Duration
	layout string
}

const (
	day = 24 * time.Hour
	// localLayout has no zone, so that the reader's time zone applies.
	localLayout = "2006-01-02T15:04:05.999999999"
	clockLayout = "15:04:05.999999999"
)

var (
	logicalTimes = map[string]timeType{
		"date":                   {day, time.DateOnly},
		"time-millis":            {time.Millisecond, clockLayout},
		"time-micros":            {time.Microsecond, clockLayout},
		"timestamp-millis":       {time.Millisecond, time.RFC3339Nano},
		"timestamp-micros":       {time.Microsecond, time.RFC3339Nano},
		"timestamp-nanos":        {time.Nanosecond, time.RFC3339Nano},
		"local-timestamp-millis": {time.Millisecond, localLayout},
		"local-timestamp-micros": {time.Microsecond, localLayout},
		"local-timestamp-nanos":  {time.Nanosecond, localLayout},
	}
	// debeziumTimes go by the property connect.name.
	debeziumTimes = map[string]timeType{
		"io.debezium.time.Date":           logicalTimes["date"],
		"io.debezium.time.Time":           logicalTimes["time-millis"],
		"io.debezium.time.MicroTime":      logicalTimes["time-micros"],
		"io.debezium.time.NanoTime":       {time.Nanosecond, clockLayout},
		"io.debezium.time.Timestamp":      logicalTimes["timestamp-millis"],
		"io.debezium.time.MicroTimestamp": logicalTimes["timestamp-micros"],
		"io.debezium.time.NanoTimestamp":  logicalTimes["timestamp-nanos"],
	}
)

func (t timeType) format(count int64) string {
	if t.unit == day {
		return time.Unix(count*int64(day/time.Second), 0).UTC().Format(t.layout)
	}
	perSecond := int64(time.Second / t.unit)
	return time.Unix(count/perSecond, count%perSecond*int64(t.unit)).UTC().Format(t.layout)
}

// logicalTypes replaces the library's own conversions, whose Go types forget the unit and the scale.
func (f avroFormat) logicalTypes() []avro.SchemaOpt {
	return []avro.SchemaOpt{
		avro.CustomType{AvroType: "int", Decode: func(v any, node *avro.SchemaNode) (any, error) { return f.integer(int64(v.(int32)), node), nil }},
		avro.CustomType{AvroType: "long", Decode: func(v any, node *avro.SchemaNode) (any, error) { return f.integer(v.(int64), node), nil }},
		avro.CustomType{LogicalType: "decimal", Decode: func(v any, node *avro.SchemaNode) (any, error) {
			if unscaled, isBytes := v.([]byte); isBytes && node.OkLogicalType() {
				return decimalNumber(unscaled, node.Scale)
			}
			return v, nil
		}},
		avro.CustomType{LogicalType: "uuid", Decode: func(v any, _ *avro.SchemaNode) (any, error) {
			if id, isBytes := v.([]byte); isBytes && len(id) == 16 {
				return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]), nil
			}
			return v, nil
		}},
	}
}

func (f avroFormat) integer(value int64, node *avro.SchemaNode) any {
	if !f.timesAsText {
		return value
	}
	if kind, isTime := logicalTimes[node.LogicalType]; isTime {
		return kind.format(value)
	}
	name, _ := node.Props["connect.name"].(string)
	if kind, isTime := debeziumTimes[name]; isTime && f.debeziumTimes {
		return kind.format(value)
	}
	return value
}
