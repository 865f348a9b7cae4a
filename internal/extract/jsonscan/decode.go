package jsonscan

import "encoding/json"

// Decode builds the tree of a value that Scan has accepted, as encoding/json
// does with UseNumber. It is faster, since it checks nothing and its strings share one copy of doc.
func Decode(doc []byte) any {
	d := decoder{doc: doc, text: string(doc)}
	return d.value()
}

type decoder struct {
	doc  []byte
	text string
	at   int
}

// next skips space and separators, and returns the byte after them.
func (d *decoder) next() byte {
	for d.doc[d.at] <= ' ' || d.doc[d.at] == ',' || d.doc[d.at] == ':' {
		d.at++
	}
	return d.doc[d.at]
}

func (d *decoder) value() any {
	switch d.next() {
	case '"':
		return d.string()
	case '{':
		object := map[string]any{}
		for d.at++; d.next() != '}'; {
			name := d.string()
			object[name] = d.value()
		}
		d.at++
		return object
	case '[':
		array := []any{}
		for d.at++; d.next() != ']'; {
			array = append(array, d.value())
		}
		d.at++
		return array
	case 't':
		d.at += len("true")
		return true
	case 'f':
		d.at += len("false")
		return false
	case 'n':
		d.at += len("null")
		return nil
	}
	start := d.at
	d.at, _ = skipNumber(d.doc, start)
	return json.Number(d.text[start:d.at])
}

func (d *decoder) string() string {
	start, end := d.at, skipPlain(d.doc, d.at+1)
	if d.doc[end] == '"' {
		d.at = end + 1
		return d.text[start+1 : end]
	}
	d.at, _ = skipString(d.doc, end)
	return string(AppendUnquoted(nil, d.doc[start:d.at]))
}
