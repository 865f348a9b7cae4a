package jsonscan

import "bytes"

// CutLine takes the first line, without its LF or CRLF.
func CutLine(text []byte) (line, rest []byte) {
	line, rest, _ = bytes.Cut(text, []byte{'\n'})
	line = bytes.TrimSuffix(line, []byte{'\r'})
	return line[:len(line):len(line)], rest
}

// ScanLine is CutLine and then Scan. For a line of the usual shape it is one pass.
func (s *Scanner) ScanLine(text []byte) (line, rest []byte, isJSON bool) {
	if end, hasLineEnd := s.matchShape(text); end > 0 && !hasLineEnd {
		next := end
		if byteAt(text, next) == '\r' {
			next++
		}
		if byteAt(text, next) == '\n' {
			return text[:end:end], text[next+1:], true
		}
	}
	line, rest = CutLine(text)
	isJSON = s.Scan(line) == nil
	s.repeats = false // The shape may have matched twice for this one line.
	return line, rest, isJSON
}
