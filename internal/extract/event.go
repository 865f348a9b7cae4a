package extract

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract/timestamp"
	"example.com/tidemark/windowing"
)

var (
	errNotStamp   = errors.New("a timestamp is a string or a number")
	errNotOffset  = errors.New("an offset is a whole number from 0 to 2^63-1")
	errNotBoolean = errors.New(`a check must give true or false, such as this.status == "paid"`)

	nameSpelling = spelling{maxBytes: maxNameBytes}
)

// fill reads the open document into e. The position comes first, since a rejected event has one too.
func (p *part) fill(e *engine.Event) error {
	var positionErr error
	if p.plan.offset != nil {
		positionErr = p.readPosition(e)
	}
	if p.doc.refusal != nil {
		return p.doc.refusal
	}
	if err := p.readTimes(e); err != nil {
		return err
	}
	if err := p.readNames(e); err != nil {
		return err
	}
	for i := range p.plan.aggregates {
		if a := &p.plan.aggregates[i]; a.twin < i {
			e.Values[i] = e.Values[a.twin]
		} else if err := p.readAggregate(a, &e.Values[i]); err != nil {
			return err
		}
	}
	return positionErr
}

func (p *part) readPosition(e *engine.Event) error {
	offset, err := p.readOffset()
	if err != nil {
		return err
	}
	var v value
	if err := p.evaluate(p.plan.partition, &v); err != nil {
		return err
	}
	if e.Partition, err = p.spell(p.plan.partition, &v, nameSpelling); err != nil {
		return err
	}
	e.Offset, e.HasOffset = offset, true
	// The visitor clears this for the first such line of the message.
	e.SharesOffset = p.message.hasOwnOffset && p.message.ownOffset == offset
	return nil
}

func (p *part) readOffset() (int64, error) {
	m := p.plan.offset
	var v value
	if err := p.evaluate(m, &v); err != nil {
		return 0, err
	}
	if v.isEmpty() {
		if p.doc.refusal != nil {
			return 0, p.doc.refusal
		}
		return 0, p.missing(m)
	}
	number, err := windowing.ParseDecimal(bytes.TrimSpace(v.content()))
	p.spelt = number.Trimmed().AppendJSON(p.spelt[:0])
	offset, wholeErr := strconv.ParseInt(string(p.spelt), 10, 64)
	if err != nil || wholeErr != nil || offset < 0 {
		return 0, badValue(m, &v, errNotOffset)
	}
	return offset, nil
}

func (p *part) readTimes(e *engine.Event) (err error) {
	plan := p.plan
	if plan.formatErr != nil {
		return fmt.Errorf("timestamp_format: %w", plan.formatErr)
	}
	if plan.timestamp != nil {
		if e.Time, _, err = p.readStamp(plan.timestamp, plan.format, true); err != nil {
			return err
		}
	}
	if plan.watermark != nil {
		if e.Declared, e.HasDeclared, err = p.readStamp(plan.watermark, plan.format, false); err != nil {
			return err
		}
	}
	if plan.arrival != nil {
		e.Arrival, e.HasArrival, err = p.readStamp(plan.arrival, plan.arrivalFormat, true)
	}
	return err
}

func (p *part) readStamp(m *mapping, format *timestamp.Format, required bool) (nanos int64, found bool, err error) {
	var v value
	if err := p.evaluate(m, &v); err != nil {
		return 0, false, err
	}
	if !required {
		p.watch(m, &v)
	}
	switch {
	case v.isEmpty() && required:
		return 0, false, p.missing(m)
	case v.isEmpty():
		return 0, false, nil
	case v.kind == isTime:
		nanos, err = timestamp.FromTime(v.native.(time.Time))
	case v.kind == isBool || v.kind == isTree:
		err = errNotStamp
	default:
		if nanos, err = format.Parse(v.content()); err == nil && format.Suspects(nanos) && m == p.plan.timestamp {
			p.warnings.wrongUnit(m, &v, format)
		}
	}
	if err != nil {
		return 0, false, badValue(m, &v, err)
	}
	return nanos, true, nil
}

func (p *part) readNames(e *engine.Event) (err error) {
	var v value
	if m := p.plan.key; m != nil {
		if err := p.evaluate(m, &v); err != nil {
			return err
		}
		p.watch(m, &v)
		if e.Key, err = p.spell(m, &v, nameSpelling); err != nil {
			return err
		}
	}
	if m := p.plan.source; m != nil {
		if err := p.evaluate(m, &v); err != nil {
			return err
		}
		if v.kind == isNull {
			return p.missing(m)
		}
		if e.Source, err = p.spell(m, &v, nameSpelling); err != nil {
			return err
		}
	}
	if m := p.plan.id; m != nil {
		if err := p.evaluate(m, &v); err != nil {
			return err
		}
		// An empty cell is a CSV's null. As an id, it would make duplicates of all such rows.
		if v.isEmpty() {
			return p.missing(m)
		}
		e.ID, err = p.spell(m, &v, nameSpelling)
	}
	return err
}

func (p *part) readAggregate(a *aggregate, out *windowing.Value) error {
	*out = windowing.Value{}
	var v value
	if a.check != nil {
		if err := p.evaluate(a.check, &v); err != nil {
			return err
		}
		if v.kind != isBool {
			return badValue(a.check, &v, errNotBoolean)
		}
		if string(v.text) == "false" {
			return nil
		}
	}
	if a.value == nil {
		*out = windowing.Present()
		return nil
	}
	if err := p.evaluate(a.value, &v); err != nil {
		return err
	}
	p.watch(a.value, &v)
	if v.isEmpty() {
		return nil
	}
	switch a.input {
	case windowing.InputPresence:
		*out = windowing.Present()
	case windowing.InputNumber:
		text := v.content()
		if v.isText() {
			if text = bytes.TrimSpace(text); len(text) == 0 {
				return nil
			}
		}
		number, err := windowing.ParseDecimal(text)
		if err != nil {
			return badValue(a.value, &v, notNumber(&v, err))
		}
		*out = windowing.Number(number)
	default:
		text, err := p.spell(a.value, &v, spelling{keepZeros: a.input == windowing.InputJSON, maxBytes: p.plan.maxBytes})
		*out = windowing.JSON(text)
		return err
	}
	return nil
}

// spell gives v as canonical JSON.
func (p *part) spell(m *mapping, v *value, s spelling) (text []byte, err error) {
	if v.isCanonical() && len(v.text) <= s.maxBytes {
		return v.text, nil
	}
	p.spelt, err = s.append(p.spelt[:0], v, &p.arena, 0)
	switch {
	case errors.Is(err, errTooLong):
		err = fmt.Errorf("longer than the limit of %d bytes: map a part or a hash of it", s.maxBytes)
	case err == nil && bytes.Contains(p.spelt, []byte("\ufffd")) && !utf8.Valid(p.doc.text):
		// JSON is read with U+FFFD for each invalid byte, which would merge different values.
		err = errNotUTF8
	}
	if err != nil {
		return nil, badValue(m, v, err)
	}
	return p.arena.keep(append(p.arena, p.spelt...)), nil
}
