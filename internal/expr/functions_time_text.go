package expr

import (
	"errors"
	"fmt"
	"math"
	"time"
)

const defaultTimePattern = "yyyy-MM-dd HH:mm:ss"

func (b Builder) zone() *time.Location {
	if b.Zone == nil {
		return time.UTC
	}
	return b.Zone
}

func bindDateFormat(c *call) (*Expr, error) {
	if kind := c.args[0].Type.Kind; kind == String || kind == Date || kind == Null {
		c.args[0], _ = c.TryCast(c.args[0], Type{Kind: Timestamp, Precision: 9})
	}
	zone := time.UTC
	switch c.args[0].Type.Kind {
	case TimestampLTZ:
		zone = c.zone()
	case Timestamp, Time:
	default:
		return c.mismatch()
	}
	return bindPrepared(c, Of(String), 1, compileTimePattern, func(buffer *[]byte, pattern timePattern, v []Value) (Value, error) {
		*buffer = pattern.append(*buffer, time.Unix(0, v[0].number).In(zone))
		return BorrowText(*buffer), nil
	})
}

func parsesTime(t Type) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		if len(c.args) == 1 {
			return c.TryCast(c.args[0], t)
		}
		return bindPrepared(c, t, 1, compileTimePattern, func(_ *[]byte, pattern timePattern, v []Value) (Value, error) {
			read, ok := pattern.parse(v[0].text)
			switch {
			case !ok:
				return Value{}, nil
			case t.Kind == Date:
				return dateValue(read.days)
			}
			return timestampOn(read.days, truncateTime(read.clock, t.Precision))
		})
	}
}

// instantIn uses the offset that the text had, or else a zone.
func (p parsedTime) instantIn(zone *time.Location) (Value, error) {
	wall, err := timestampOn(p.days, truncateTime(p.clock, 3))
	switch {
	case err != nil:
		return Value{}, err
	case p.hasOffset:
		return IntValue(wall.number - int64(p.offset)*second), nil
	}
	return IntValue(instantOf(wall.number, zone)), nil
}

func bindToInstant(c *call) (*Expr, error) {
	switch from := c.args[0].Type; {
	case from.Kind == String && len(c.args) == 1:
		return c.TryCast(c.args[0], Of(TimestampLTZ))
	case from.Kind == String && c.args[1].Type.Kind == String:
		return c.bindTextToInstant()
	case from.IsNumeric() && (len(c.args) == 1 || len(c.args) == 2 && c.args[1].Type.IsInteger()):
		return c.bindEpochToInstant()
	}
	return c.mismatch()
}

func (c *call) bindTextToInstant() (*Expr, error) {
	zone := c.zone()
	if len(c.args) == 3 {
		named, err := c.constantZone(2)
		if err != nil {
			return nil, err
		}
		zone = named
	}
	return bindPrepared(c, Of(TimestampLTZ), 1, compileTimePattern, func(_ *[]byte, pattern timePattern, v []Value) (Value, error) {
		if read, ok := pattern.parse(v[0].text); ok {
			return read.instantIn(zone)
		}
		return Value{}, nil
	})
}

func (c *call) constantZone(index int) (*time.Location, error) {
	if !c.args[index].IsConstant() {
		return nil, fmt.Errorf("argument %d of %s must be a zone's name in quotes", index+1, c.name)
	}
	return LoadZone(c.args[index].Value.text)
}

func (c *call) bindEpochToInstant() (*Expr, error) {
	c.orDefault(1, intLiteral(3))
	from, digits := c.args[0].Type, c.args[1].Value.number
	if !c.args[1].IsConstant() || digits < 0 || digits > 9 {
		return nil, fmt.Errorf("the second argument of %s is 0 for seconds, 3 for milliseconds, 6 for microseconds or 9 for nanoseconds", c.name)
	}
	return c.gives(Of(TimestampLTZ), dyadic(func(units, _ Value) (Value, error) {
		scale := from.Scale
		if from.IsApproximate() && !isFinite(units.Float()) {
			return Value{}, errTimestampRange
		} else if from.IsApproximate() {
			units, scale = FloatToUnits(units.Float())
		}
		nanos := Rescale(units, 9-int(digits)-scale)
		return timestampValue(truncateTime(nanos.number, 3), !nanos.IsWide())
	}))
}

func bindUnixTimestamp(c *call) (*Expr, error) {
	c.orDefault(1, StringLiteral(defaultTimePattern))
	return bindPrepared(c, Of(BigInt), 1, compileTimePattern, func(_ *[]byte, pattern timePattern, v []Value) (Value, error) {
		read, ok := pattern.parse(v[0].text)
		if !ok {
			return IntValue(math.MinInt64), nil
		}
		instant, err := read.instantIn(c.zone())
		if err != nil {
			return Value{}, err
		}
		return IntValue(instant.number / second), nil
	})
}

func bindFromUnixTime(c *call) (*Expr, error) {
	c.args[0] = c.widened(c.args[0], Of(BigInt))
	c.orDefault(1, StringLiteral(defaultTimePattern))
	return bindPrepared(c, Of(String), 1, compileTimePattern, func(buffer *[]byte, pattern timePattern, v []Value) (Value, error) {
		if _, err := dateValue(v[0].number / (day / second)); err != nil {
			return Value{}, fmt.Errorf("%w: FROM_UNIXTIME takes seconds, so divide milliseconds by 1000", err)
		}
		*buffer = pattern.append(*buffer, time.Unix(v[0].number, 0).In(c.zone()))
		return BorrowText(*buffer), nil
	})
}

func bindConvertZone(c *call) (*Expr, error) {
	if err := errors.Join(checkConstant(c.args[1], LoadZone), checkConstant(c.args[2], LoadZone)); err != nil {
		return nil, err
	}
	pattern, _ := compileTimePattern(defaultTimePattern)
	return c.gives(Of(String), func(args []Eval) Eval {
		var buffer []byte
		loadFrom, loadTo := cached(LoadZone), cached(LoadZone)
		return variadic(func(v []Value) (Value, error) {
			from, fromErr := loadFrom(v[1].text)
			to, toErr := loadTo(v[2].text)
			read, ok := pattern.parse(v[0].text)
			if err := errors.Join(fromErr, toErr); err != nil || !ok {
				return Value{}, err
			}
			instant, err := read.instantIn(from)
			if err != nil {
				return Value{}, err
			}
			buffer = pattern.append(buffer[:0], time.Unix(0, instant.number).In(to))
			return BorrowText(buffer), nil
		})(args)
	})
}
