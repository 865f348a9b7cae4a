package timestamp

import "encoding/binary"

// parseCommon reads 2026-03-04T10:05:00, any fraction, and then Z, +01:00 or, if
// bareIsUTC, nothing. Most stamps are like that, and fixed places make it several
// times faster than parseWritten, which takes over whenever this gives up.
func parseCommon(text []byte, bareIsUTC bool) (unixNanos int64, ok bool) {
	if len(text) < len("2026-03-04T10:05:00") || text[10] != 'T' && text[10] != ' ' {
		return 0, false
	}
	// The templates are "0000-00-", "00-00-00" and "00:00:00", lowest byte first.
	head, headOK := pairs(text, 0x2d30302d30303030, 0xff0000ff00000000)
	date, dateOK := pairs(text[2:], 0x30302d30302d3030, 0x0000ff0000ff0000)
	clock, clockOK := pairs(text[11:], 0x30303a30303a3030, 0x0000ff0000ff0000)
	year, month, day := int(uint8(head))*100+int(uint8(date)), int(uint8(date>>24)), int(uint8(date>>48))
	hour, minute, second := int(uint8(clock)), int(uint8(clock>>24)), int(uint8(clock>>48))
	if !headOK || !dateOK || !clockOK || year < 1678 || year > 2261 || !isDate(year, month, day) || hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}

	rest, nanos := text[19:], 0
	if len(rest) > 1 && rest[0] == '.' && rest[1]-'0' <= 9 {
		end := 1
		for ; end < len(rest) && end <= len(fractionScales) && rest[end]-'0' <= 9; end++ {
			nanos += int(rest[end]-'0') * fractionScales[end-1]
		}
		rest = rest[end:]
	}
	offset := 0
	if len(rest) == 0 && !bareIsUTC {
		return 0, false
	} else if len(rest) > 0 && string(rest) != "Z" {
		c := cursor{text: rest}
		if !c.atSign() {
			return 0, false
		}
		offset = c.offset(false)
		if c.bad || !c.done() {
			return 0, false
		}
	}
	return (wallSeconds(year, month, day, hour, minute, second)-int64(offset))*1e9 + int64(nanos), true
}

// pairs checks eight bytes against a template, in which the bytes under exact must
// match and the rest are digits. Each byte it returns is the two-digit number that starts there.
func pairs(text []byte, template, exact uint64) (numbers uint64, ok bool) {
	digits := binary.LittleEndian.Uint64(text) ^ template
	overNine := (digits | (digits + 0x0606060606060606)) & 0xf0f0f0f0f0f0f0f0
	return digits*10 + digits>>8, overNine|digits&exact == 0
}
