package windowing

import "example.com/tidemark/internal/shortnumber"

// AppendJSON appends the number in plain digits, with no exponent.
func (d Decimal) AppendJSON(out []byte) []byte {
	if d.form == nil {
		return append(out, "null"...)
	}
	if d.form.large != nil || d.form.scale >= len(powersOfTen) {
		return append(out, d.fraction().FloatString(d.form.scale)...)
	}
	rest := uint64(d.units)
	if d.units < 0 {
		out, rest = append(out, '-'), -rest
	}
	if shortnumber.CanAppend(rest, d.form.scale) {
		return shortnumber.Append(out, rest, d.form.scale)
	}
	// Digits come last first, until there is one before the point.
	var text [len(powersOfTen) + 1]byte
	first := len(text)
	for decimals := d.form.scale; rest > 0 || decimals >= 0; decimals-- {
		if decimals == 0 && first < len(text) {
			first--
			text[first] = '.'
		}
		first--
		text[first], rest = '0'+byte(rest%10), rest/10
	}
	return append(out, text[first:]...)
}

// String is the text of AppendJSON.
func (d Decimal) String() string { return string(d.AppendJSON(nil)) }
