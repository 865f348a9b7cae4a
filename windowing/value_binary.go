package windowing

import "example.com/tidemark/internal/store/wire"

// AppendValues appends an event's values, for ReadValues in the same process.
//
// Deprecated: It serves only Tidemark's own packages.
func AppendValues(out []byte, values []Value) []byte {
	for i := range values {
		out = values[i].number.encode(out)
		if values[i].number.form == nil {
			out = wire.AppendBytes(out, values[i].json)
		}
	}
	return out
}

// ReadValues appends the values that AppendValues wrote. They borrow data.
//
// Deprecated: It serves only Tidemark's own packages.
func ReadValues(values []Value, data []byte) ([]Value, error) {
	in := wire.NewReader(data)
	for in.More() {
		value := Value{number: decodeDecimal(in)}
		if value.number.form == nil {
			value.json = in.Bytes()
		}
		values = append(values, value)
	}
	return values, in.Finish()
}
