package windowing

import (
	"math/big"

	"example.com/tidemark/internal/store/wire"
)

// The first number of a stored Decimal.
const (
	storedNull = iota
	storedSmall
	storedLargePositive
	storedLargeNegative
)

func (d Decimal) encode(out []byte) []byte {
	switch {
	case d.form == nil:
		return wire.AppendInts(out, storedNull)
	case d.form.large == nil:
		return wire.AppendInts(out, storedSmall, int64(d.form.scale), d.units)
	case d.form.large.Sign() > 0:
		return wire.AppendBytes(wire.AppendInts(out, storedLargePositive, int64(d.form.scale)), d.form.large.Bytes())
	default:
		return wire.AppendBytes(wire.AppendInts(out, storedLargeNegative, int64(d.form.scale)), d.form.large.Bytes())
	}
}

func decodeDecimal(in *wire.Reader) Decimal { return decodeDecimalUpTo(maxScale, in) }

func decodeDecimalUpTo(largestScale int64, in *wire.Reader) Decimal {
	kind := in.Int()
	if kind == storedNull {
		return Decimal{}
	}
	scale := in.Int()
	if kind < 0 || kind > storedLargeNegative || scale < 0 || scale > largestScale {
		in.Fail()
		return Decimal{}
	}
	if kind == storedSmall {
		return Decimal{in.Int(), &smallForms[scale]}
	}
	units := new(big.Int).SetBytes(in.Bytes())
	if kind == storedLargeNegative {
		units.Neg(units)
	}
	return fromLarge(units, int(scale))
}
