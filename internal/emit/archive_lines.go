package emit

import (
	"bytes"
	"cmp"
	"encoding/json"
)

// mayBeArchive reports a result whose Key does not tell whose results it holds. One with no key looks like an archive of one line.
func (m Message) mayBeArchive() bool { return m.Kind == Result && m.Key == "" && !m.isLine }

// linesOf makes a message of each result in an archive.
func linesOf(archive Message) (lines []Message) {
	whole := archive.copyPayload()
	text, _ := whole.AsBytes() // Benthos never fails this.
	for line := range bytes.SplitSeq(text, []byte("\n")) {
		payload := whole.Copy()
		payload.SetBytes(bytes.Clone(line)) // A line that is set aside must not hold on to the whole archive.
		lines = append(lines, Message{
			Kind: Result, Payload: payload, Key: cmp.Or(archive.Key, keyOfLine(line)), Size: SizeOf(payload), Count: 1,
			bound: archive.bound, stored: archive.stored, isLine: true,
		})
	}
	return lines
}

// keyOfLine is the Key that a window's result would have had alone. Any other row is in order with no other.
func keyOfLine(line []byte) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(line, &fields) != nil || fields["window_id"] == nil || fields["revision"] == nil {
		return string(line)
	}
	return string(fields["key"]) + string(fields["source"])
}

// joinLines undoes linesOf, for one line or more.
func joinLines(lines []Message) Message {
	texts := make([][]byte, len(lines))
	for i := range lines {
		texts[i], _ = lines[i].Payload.AsBytes()
	}
	payload := lines[0].Payload.Copy()
	payload.SetBytes(bytes.Join(texts, []byte("\n")))
	return Message{Kind: Result, Payload: payload, Size: SizeOf(payload), Count: len(lines), bound: lines[0].bound, stored: lines[0].stored}
}
