package windowing

// packed is a Decimal in one word, with no pointer for the collector to follow.
// The low byte is a tag, and the rest is the units. Two with the same tag add
// and compare as integers. The zero packed is no number.
type packed int64

const (
	tagBits = 8
	// wideTag marks a number that does not fit, and whose units are its place
	// in numbers.wide. Any other tag is the scale plus one.
	wideTag = 1<<tagBits - 1
)

func (p packed) tag() packed  { return p & wideTag }
func (p packed) units() int64 { return int64(p >> tagBits) }

// pack takes a Decimal that is a number.
func pack(d Decimal) (p packed, fits bool) {
	p = packed(d.units<<tagBits) | packed(d.form.scale+1)
	return p, d.form.large == nil && d.form.scale+1 < wideTag && p.units() == d.units
}

// unpack takes a packed that is not wide.
func (p packed) unpack() Decimal {
	if p.tag() == 0 {
		return Decimal{}
	}
	return Decimal{p.units(), &smallForms[p.tag()-1]}
}
