package windowing

// Event is one thing that happened. Its slices are borrowed for the call.
type Event struct {
	// Time is in nanoseconds since the Unix epoch.
	Time int64
	// Key is compared byte for byte, so equal keys need one spelling.
	Key []byte
	// Values has one entry for each aggregate, in their order.
	Values []Value
	// Lacks has the indexes of the aggregates that were added after the event's
	// values were read. They are null in all of its windows.
	Lacks []int
}

// Value is what an event gives one aggregate. The zero Value is skipped.
type Value struct {
	number Decimal
	json   []byte
}

// Input says which sort of Value an aggregate reads.
type Input int

// The sorts of Value.
const (
	// InputPresence is any Value but the zero one, such as Present.
	InputPresence Input = iota + 1
	// InputNumber is made by Number.
	InputNumber
	// InputIdentity is made by JSON, from text in which equal values have one spelling.
	InputIdentity
	// InputJSON is made by JSON, and comes back in results as it is.
	InputJSON
)

// Present is a value that is only counted.
func Present() Value { return Value{number: Decimal{form: &smallForms[0]}} }

// Number is a value for arithmetic.
func Number(number Decimal) Value { return Value{number: number} }

// JSON is a value given as JSON text on one line, which it borrows.
func JSON(text []byte) Value { return Value{json: text} }

// IsZero reports whether the value is skipped.
func (v *Value) IsZero() bool { return v.number.form == nil && len(v.json) == 0 }
