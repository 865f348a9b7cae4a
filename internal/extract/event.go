package extract

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract/timestamp"
	"example.com/tidemark/internal/shortnumber"
	"example.com/tidemark/windowing"
)

var (
	errNotStamp   = errors.New("a timestamp is a string or a number")
	errNotOffset  = errors.New("an offset is a whole number from 0 to 2^63-1")
	errNotBoolean = errors.New(`a check must give true or false, such as this.status == "paid"`)

	nameCanonicalizer = canonicalizer{maxBytes: maxNameBytes}
)

// fill reads the open document into e. The position comes first, since a rejected event has one too.
func (t *readTask) fill(e *engine.Event) error {
	var positionErr error
	if t.plan.offset != nil {
		positionErr = t.readPosition(e)
	}
	if t.doc.refusal != nil {
		return t.doc.refusal
	}
	if t.plan.query != nil {
		if err := t.readRow(e); err != nil || e.Unread {
			return cmp.Or(err, positionErr)
		}
	}
	if err := t.readTimes(e); err != nil {
		return err
	}
	passes, err := t.check(t.plan.filter)
	if err != nil {
		return err
	}
	e.Filtered = !passes
	if err := t.readNames(e); err != nil || e.Filtered {
		clear(e.Values)
		return cmp.Or(err, positionErr)
	}
	for i := range t.plan.aggregates {
		if a := &t.plan.aggregates[i]; a.twin < i {
			e.Values[i] = e.Values[a.twin]
		} else if err := t.readAggregate(a, &e.Values[i]); err != nil {
			return err
		}
	}
	return positionErr
}

func (t *readTask) readPosition(e *engine.Event) error {
	offset, err := t.readOffset()
	if err != nil {
		return err
	}
	var v value
	if err := t.evaluate(t.plan.partition, &v); err != nil {
		return err
	}
	e.Partition, err = t.canonicalize(t.plan.partition, &v, nameCanonicalizer)
	if err != nil {
		return err
	}
	e.Offset, e.HasOffset, e.Log = offset, true, t.message.log
	// The visitor clears this for the first such line of the message.
	e.SharesOffset = t.message.hasOwnOffset && t.message.ownOffset == offset
	return nil
}

func (t *readTask) readOffset() (int64, error) {
	m := t.plan.offset
	var v value
	if err := t.evaluate(m, &v); err != nil {
		return 0, err
	}
	if v.isEmpty() {
		if t.doc.refusal != nil {
			return 0, t.doc.refusal
		}
		return 0, t.missing(m)
	}
	if offset, decimals, ok := shortnumber.Parse(v.text); ok && decimals == 0 { // Nearly every offset is plain digits.
		return offset, nil
	}
	number, err := windowing.ParseDecimal(bytes.TrimSpace(v.content()))
	t.canonical = number.Trimmed().AppendJSON(t.canonical[:0])
	offset, wholeErr := strconv.ParseInt(string(t.canonical), 10, 64)
	if err != nil || wholeErr != nil || offset < 0 {
		return 0, badValue(m, &v, errNotOffset)
	}
	return offset, nil
}

func (t *readTask) readTimes(e *engine.Event) (err error) {
	plan := t.plan
	if plan.formatErr != nil {
		return fmt.Errorf("timestamp_format: %w", plan.formatErr)
	}
	if plan.timestamp != nil {
		e.Time, _, err = t.readStamp(plan.timestamp, plan.format, true)
		if err != nil {
			return err
		}
	}
	if plan.watermark != nil {
		e.Declared, e.HasDeclared, err = t.readStamp(plan.watermark, plan.format, false)
		if err != nil {
			return err
		}
	}
	if plan.arrival != nil {
		e.Arrival, e.HasArrival, err = t.readStamp(plan.arrival, plan.arrivalFormat, true)
	}
	return err
}

func (t *readTask) readStamp(m *mapping, format *timestamp.Format, required bool) (nanos int64, found bool, err error) {
	var v value
	if err := t.evaluate(m, &v); err != nil {
		return 0, false, err
	}
	if !required {
		t.watch(m, &v)
	}
	switch {
	case v.isEmpty() && required:
		return 0, false, t.missing(m)
	case v.isEmpty():
		return 0, false, nil
	case v.kind == isTime:
		nanos, err = timestamp.FromTime(v.native.(time.Time))
	case v.kind == isBool || v.kind == isTree:
		err = errNotStamp
	default:
		nanos, err = format.Parse(v.content())
		if err == nil && m == t.plan.timestamp {
			t.warnings.checkStamp(m, &v, format, nanos)
		}
	}
	if err != nil {
		return 0, false, badValue(m, &v, err)
	}
	return nanos, true, nil
}

func (t *readTask) readNames(e *engine.Event) (err error) {
	var v value
	if t.plan.key != nil && !e.Filtered {
		e.Key, err = t.readKey()
		if err != nil {
			return err
		}
	}
	if m := t.plan.source; m != nil {
		if err := t.evaluate(m, &v); err != nil {
			return err
		}
		if v.kind == isNull {
			return t.missing(m)
		}
		e.Source, err = t.canonicalize(m, &v, nameCanonicalizer)
		if err != nil {
			return err
		}
	}
	if m := t.plan.id; m != nil && !e.Filtered {
		if err := t.evaluate(m, &v); err != nil {
			return err
		}
		// An empty cell is a CSV's null. As an id, it would make duplicates of all such rows.
		if v.isEmpty() {
			return t.missing(m)
		}
		e.ID, err = t.canonicalize(m, &v, nameCanonicalizer)
	}
	return err
}

func (t *readTask) readKey() ([]byte, error) {
	if key := t.plainKey(t.plan.key); key != nil {
		return key, nil
	}
	var v value
	if err := t.readWatched(t.plan.key, &v); err != nil {
		return nil, err
	}
	key, err := t.canonicalize(t.plan.key, &v, nameCanonicalizer)
	if v.kind != isQuoted {
		t.warnings.checkKeyForm(key)
	}
	return key, err
}

// readWatched evaluates a mapping that may give null, though hardly for every event.
func (t *readTask) readWatched(m *mapping, v *value) error {
	if err := t.evaluate(m, v); err != nil {
		return err
	}
	t.watch(m, v)
	return nil
}

// check is true for a mapping that is not set.
func (t *readTask) check(m *mapping) (bool, error) {
	if m == nil {
		return true, nil
	}
	if passes, isDone := t.checkPlain(m); isDone {
		return passes, nil
	}
	var v value
	if err := t.evaluate(m, &v); err != nil {
		return false, err
	}
	if v.kind != isBool {
		return false, badValue(m, &v, errNotBoolean)
	}
	return v.isTrue(), nil
}

func (t *readTask) readAggregate(a *aggregate, out *windowing.Value) error {
	*out = windowing.Value{}
	if passes, err := t.check(a.check); !passes {
		return err
	}
	if a.value == nil {
		*out = windowing.Present()
		return nil
	}
	if a.input == windowing.InputNumber {
		number, found, err := t.readNumber(a.value)
		if found {
			*out = windowing.Number(number)
		}
		return err
	}
	var v value
	if err := t.readWatched(a.value, &v); err != nil || v.isEmpty() {
		return err
	}
	if a.input == windowing.InputPresence {
		*out = windowing.Present()
		return nil
	}
	text, err := t.canonicalize(a.value, &v, canonicalizer{keepZeros: a.input == windowing.InputJSON, maxBytes: t.plan.maxBytes})
	*out = windowing.JSON(text)
	return err
}

func (t *readTask) readNumber(m *mapping) (number windowing.Decimal, found bool, err error) {
	var v value
	if err := t.readWatched(m, &v); err != nil {
		return number, false, err
	}
	text := bytes.TrimSpace(v.content())
	if len(text) == 0 && v.kind != isTree {
		return number, false, nil
	}
	number, err = windowing.ParseDecimal(text)
	if err != nil {
		return number, false, badValue(m, &v, t.notNumber(&v, err))
	}
	return number, true, nil
}

// canonicalize gives v as canonical JSON.
func (t *readTask) canonicalize(m *mapping, v *value, c canonicalizer) (text []byte, err error) {
	if v.isCanonical() && len(v.text) <= c.maxBytes {
		return v.text, nil
	}
	t.canonical, err = c.append(slices.Grow(t.canonical[:0], min(len(v.text), c.maxBytes)), *v, &t.arena, 0)
	switch {
	case errors.Is(err, errTooLong):
		err = fmt.Errorf("longer than the limit of %d bytes: map a part or a hash of it", c.maxBytes)
	case err == nil && m.way == byBloblang && m.simple == nil && bytes.Contains(t.canonical, []byte("\ufffd")) && !utf8.Valid(t.doc.text):
		// The mapping has read a field that checkText could not know of.
		err = errNotUTF8
	}
	if err != nil {
		return nil, badValue(m, v, err)
	}
	return t.arena.keep(append(t.arena, t.canonical...)), nil
}
