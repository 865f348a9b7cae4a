package timestamp

import (
	"bytes"
	"fmt"
	"math/big"
	"time"
)

// foreignEpoch is a way to count time from another moment than 1970.
type foreignEpoch struct {
	format, name string
	start        time.Time
	tick         time.Duration
	// precision is what a time is rounded to. A spreadsheet keeps its days as floats, so 10:00 is 0.41666666666.
	precision time.Duration
	// isWallClock says that it counts on a local clock, and so needs a zone.
	isWallClock bool
}

var foreignEpochs = [...]foreignEpoch{
	{"windows_filetime", "a Windows FILETIME", time.Date(1601, 1, 1, 0, 0, 0, 0, time.UTC), 100, 1, false},
	{"dotnet_ticks", ".NET ticks", time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC), 100, 1, true},
	{"spreadsheet_days", "a spreadsheet's day", time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC), 24 * time.Hour, time.Millisecond, true},
}

// NumericFormats lists the formats that read a number.
func NumericFormats() (formats []string) {
	for _, u := range units {
		formats = append(formats, u.format)
	}
	for _, e := range foreignEpochs {
		formats = append(formats, e.format)
	}
	return formats
}

func (e *foreignEpoch) parse(text []byte, zone *time.Location) (int64, error) {
	const mostDigits = 40
	number, isNumber := parseEpoch(text)
	if !isNumber {
		return 0, fmt.Errorf("not a number, which timestamp_format: %s expects", e.format)
	}
	if len(text) > mostDigits || max(number.exponent, -number.exponent) > mostDigits {
		return 0, errRange
	}
	steps, _ := new(big.Rat).SetString(string(text)) // parseEpoch has checked it.
	steps.Mul(steps, big.NewRat(int64(e.tick), int64(e.precision))).Add(steps, big.NewRat(1, 2))
	total := new(big.Int).Div(steps.Num(), steps.Denom())
	total.Mul(total, big.NewInt(int64(e.precision)))
	whole, nanos := new(big.Int).DivMod(total, big.NewInt(int64(time.Second)), new(big.Int))
	if whole.BitLen() > 40 {
		return 0, errRange
	}
	seconds := e.start.Unix() + whole.Int64()
	if e.isWallClock {
		offset, err := offsetAt(seconds, nil, zone)
		if err != nil {
			return 0, err
		}
		seconds -= int64(offset)
	}
	return join(seconds, nanos.Int64())
}

// foreignReading tells of an epoch under which a number falls in our own times. At most one does.
func foreignReading(text []byte) string {
	for i := range foreignEpochs {
		e := &foreignEpochs[i]
		if nanos, err := e.parse(bytes.TrimSpace(text), time.UTC); err == nil && isRecent(time.Unix(0, nanos)) {
			return fmt.Sprintf("as %s it is %s: for that, set timestamp_format: %s", e.name, minuteOf(nanos), e.format)
		}
	}
	return ""
}

func isRecent(t time.Time) bool { return t.Year() >= 1990 && t.Year() < 2060 }

func minuteOf(nanos int64) string { return time.Unix(0, nanos).UTC().Format("2006-01-02 15:04") }
