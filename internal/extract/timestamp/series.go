package timestamp

import "encoding/binary"

// Series reads stamps as its Format does, and is quicker for those that share
// their minute with the one before. It is for one goroutine at a time.
type Series struct {
	format *Format
	// minute is the text 2026-03-04T10:05 of a stamp in UTC, which stood for start.
	minute [2]uint64
	start  int64
	known  bool
}

// NewSeries starts a series.
func (f *Format) NewSeries() Series { return Series{format: f} }

// Parse is Format.Parse.
func (s *Series) Parse(text []byte) (int64, error) {
	const minuteBytes = len("2026-03-04T10:05")
	if len(text) < minuteBytes || s.format.unit != nil || s.format.foreign != nil || s.format.pattern != nil {
		return s.format.Parse(text)
	}
	sinceMinute, ok := parseUTCSeconds(text[minuteBytes:])
	if !ok {
		return s.format.Parse(text)
	}
	minute := [2]uint64{binary.LittleEndian.Uint64(text), binary.LittleEndian.Uint64(text[8:])}
	if minute[0] != s.minute[0] || minute[1] != s.minute[1] || !s.known {
		nanos, ok := parseCommon(text, false)
		if !ok {
			return s.format.Parse(text)
		}
		s.minute, s.start, s.known = minute, nanos-sinceMinute, true
	}
	return s.start + sinceMinute, nil
}

// parseUTCSeconds reads :05Z, with any fraction down to nanoseconds.
func parseUTCSeconds(text []byte) (nanos int64, ok bool) {
	if len(text) == len(":05.000Z") {
		// The template is ":00.000Z", lowest byte first.
		numbers, ok := pairs(text, 0x5a3030302e30303a, 0xff000000ff0000ff)
		seconds, millis := int64(uint8(numbers>>8)), int64(uint8(numbers>>32))*10+int64(text[6]-'0')
		return seconds*1e9 + millis*1e6, ok && seconds < 60
	}
	last := len(text) - 1
	if last < 3 || text[0] != ':' || text[1]-'0' > 5 || text[2]-'0' > 9 || text[last] != 'Z' {
		return 0, false
	}
	nanos = int64((text[1]-'0')*10+text[2]-'0') * 1e9
	if last == 3 {
		return nanos, true
	}
	fraction := text[4:last]
	if text[3] != '.' || len(fraction) == 0 || len(fraction) > len(fractionScales) {
		return 0, false
	}
	for i, digit := range fraction {
		digit -= '0'
		if digit > 9 {
			return 0, false
		}
		nanos += int64(digit) * int64(fractionScales[i])
	}
	return nanos, true
}
