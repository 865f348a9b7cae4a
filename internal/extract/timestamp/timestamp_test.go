package timestamp

import (
	"math"
	"math/big"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/itchyny/timefmt-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func zone(t testing.TB, name string) *time.Location {
	location, err := time.LoadLocation(name)
	require.NoError(t, err)
	return location
}

// read gives the time in UTC, or the error's text.
func read(t testing.TB, format string, zone *time.Location, text string) string {
	f, err := NewFormat(format, zone)
	require.NoError(t, err)
	nanos, err := f.Parse([]byte(text))
	if err != nil {
		return err.Error()
	}
	return time.Unix(0, nanos).UTC().Format(time.RFC3339Nano)
}

var spellings = map[string][]string{
	"2026-03-04T10:05:00Z": {
		"2026-03-04T10:05:00Z", "2026-03-04t10:05:00z", "2026-03-04 10:05:00", "2026-03-04T10:05", "2026-03-04 10:05Z", " 2026-03-04T10:05:00Z\t",
		"2026-03-04T10:05:00Z ", "2026-03-04T11:05:00+01:00", "2026-03-04T11:05:00+0100", "2026-03-04 11:05:00+01", "2026-03-04 11:05:00 +01:00",
		"2026-03-04T04:35:00-05:30", "2026-03-04 10:05:00 UTC", "2026-03-04 10:05:00 utc", "2026-03-04 10:05:00 GMT", "2026-03-04 11:05:00 CET",
		"2026-03-04 10:05:00.0", "2026-03-04 11:05:30+01:00:30", "20260304T100500Z", "20260304T1105+0100", "2026/03/04 10:05:00", "2026-3-4 10:05",
		"2026-03-04 10:05:00 AM", "2026-03-04 10:05 PM +12:00", "2026-03-04 11:05:00 GMT+1",
		"2026-03-04 10:05:00 +0000 UTC", "2026-03-04 04:05:00 -0600 CST m=+0.000012345", "2026-03-04 14:05:00 +0400 +04",
		"2026-03-04T11:05+01:00[Europe/Paris]", "2026-03-04T10:05Z[UTC]", "Wed Mar 04 11:05:00 CET 2026", "Mar 4, 2026, 10:05:00\u202fAM",
		"Wed Mar 04 2026 11:05:00 GMT+0100 (Central European Standard Time)", "Wed, 04 Mar 2026 10:05:00 GMT", "4 Mar 2026 05:05 -0500",
		"Wed Mar  4 10:05:00 2026", "Wed Mar 04 10:05:00 +0000 2026", "Wed Mar 04 11:05:00 GMT+01:00 2026", "Wed Mar  4 10:05:00 AM UTC 2026",
		"04/Mar/2026:03:05:00 -0700", "[04/Mar/2026:10:05:00 +0000]", "04-MAR-2026 10:05", "March 4, 2026 at 10:05 am",
		"1772618700", "1772618700000", "1772618700000000", "1772618700000000000", "+1772618700", "1772618700.0", "1.7726187e9", "1.7726187E+12",
	},
	"2026-03-04T10:05:00.123Z":       {"2026-03-04 10:05:00,123", "2026-03-04 10:05:00.123000+00:00", "1772618700.123", "1772618700123"},
	"2026-03-04T10:05:00.123456789Z": {"2026-03-04T10:05:00.1234567899Z", "1772618700.1234567899", "1772618700123.456789", "1772618700123456789"},
	"2026-03-04T00:00:00Z":           {"2026-03-04", "2026-03-04Z", "2026-03-03T24:00:00", "2026-03-04T00", "Wed Mar 04 2026", "4 March 2026", "2026-03-04 12:00 AM"},
	"2016-12-31T23:59:59.999999999Z": {"2016-12-31T23:59:60Z", "2016-12-31T23:59:60.5Z", "2017-01-01T05:29:60+05:30"},
	"2024-02-29T00:00:00Z":           {"2024-02-29"},
	"1960-01-01T00:00:00.75Z":        {"-315619199.25", "1960-01-01T00:00:00.75Z"},
	"2262-04-11T23:47:16.854775807Z": {"2262-04-11T23:47:16.854775807Z", "9223372036854775807"},
	"1677-09-21T00:12:43.145224192Z": {"1677-09-21T00:12:43.145224192Z", "-9223372036854775808"},
}

var refusals = map[string][]string{
	"set timestamp_format": {
		"", "soon", "03/04/2026", "3/4/2026, 10:05:00 AM", "04.03.2026", "26-03-04", "04-Mar-26", "20260304", "202603041005", "20260304100500", "2026", "46085.5",
		"0", "2026-03", "2026-03/04", "2026-03-04-10:00", "2026-03-04 1005", "2026-03-04T10:05.5", "2026-03-04T10:05:00.", "2026-03-04T10:05:00+1",
		"2026-03-04T10:05:00+25:00", "2026-03-04T10:05:00 01:00", "2026-03-04T10:05:00Z tomorrow", "2026-03-04 13:05 PM", "2026-03-04 10:05:00+00 BC",
		"2026-03-04 10:05 +0000 PM", "2026-03-04 10:05:00 Europe/Paris", "Mar  4 10:05:00", "1,772,618,700", "1772618700,5", "1e999999999", "NaN",
	},
	"no such date":           {"2026-02-29", "2026-04-31", "2026-13-01", "0000-00-00 00:00:00", "2026-03-04T24:00:01", "2026-03-04T10:60", "2026-03-04T10:05:60Z"},
	"outside the range":      {"0001-01-01T00:00:00Z", "9999-12-31", "2262-04-11T23:47:16.854775808Z", "1677-09-21T00:12:43.145224191Z", "9223372036854775808", "9999999999"},
	"set timestamp_timezone": {"2026-03-04 10:05:00 CST", "Wed Mar 04 10:05:00 IST 2026", "2026-07-04 10:05 BST", "2026-03-04 10:05 XYZ"},
}

func TestAutoTakesWhatHasOneReading(t *testing.T) {
	for want, texts := range spellings {
		for _, text := range texts {
			assert.Equal(t, want, read(t, "auto", time.UTC, text), text)
		}
	}
	for want, texts := range refusals {
		for _, text := range texts {
			assert.Contains(t, read(t, "auto", time.UTC, text), want, text)
		}
	}
}

func TestWallSecondsOfEveryDay(t *testing.T) {
	for at := time.Date(1670, 1, 1, 1, 2, 3, 0, time.UTC); at.Year() < 2270; at = at.Add(24 * time.Hour) {
		if year, month, day := at.Date(); wallSeconds(year, int(month), day, 1, 2, 3) != at.Unix() ||
			!isDate(year, int(month), day) || isDate(year, int(month), day+1) != (at.AddDate(0, 0, 1).Day() > 1) {
			t.Fatal(at)
		}
	}
}

func TestLocalTimes(t *testing.T) {
	for _, c := range []struct{ zone, text, want string }{
		{"Europe/Berlin", "2024-07-01 12:00:00", "2024-07-01T10:00:00Z"},
		{"Europe/Berlin", "2024-10-27 02:30:00", "2024-10-27T00:30:00Z"},
		{"Europe/Berlin", "2024-10-27 03:00:00", "2024-10-27T02:00:00Z"},
		{"Europe/Berlin", "2024-03-31 02:30:00", "2024-03-31T01:30:00Z"},
		{"America/New_York", "2024-11-03 01:30:00", "2024-11-03T05:30:00Z"},
		{"Australia/Lord_Howe", "2024-04-07 01:45:00", "2024-04-06T14:45:00Z"},
		{"America/Sao_Paulo", "2017-10-15 00:00:00", "2017-10-15T03:00:00Z"},
		{"America/Chicago", "2024-11-03 01:30:00 CDT", "2024-11-03T06:30:00Z"},
		{"America/Chicago", "2024-11-03 01:30:00 CST", "2024-11-03T07:30:00Z"},
		{"Asia/Shanghai", "2024-11-03 01:30:00 CST", "2024-11-02T17:30:00Z"},
		{"Asia/Shanghai", "2024-11-03 01:30:00 UTC", "2024-11-03T01:30:00Z"},
		{"Asia/Shanghai", "2024-11-03 01:30:00 CET", "2024-11-03T00:30:00Z"},
	} {
		pattern := "%F %T"
		if strings.Count(c.text, " ") == 2 {
			pattern += " %Z"
		}
		assert.Equal(t, c.want, read(t, "auto", zone(t, c.zone), c.text), c)
		assert.Equal(t, c.want, read(t, pattern, zone(t, c.zone), c.text), c)
	}
	assert.Contains(t, read(t, "auto", nil, "2024-07-01 12:00"), "set timestamp_timezone")
	assert.Contains(t, read(t, "%F", nil, "2024-07-01"), "set timestamp_timezone")
	assert.Equal(t, "2024-07-01T10:00:00Z", read(t, "%FT%TZ", time.FixedZone("", 3600), "2024-07-01T10:00:00Z"))
	assert.Equal(t, "2024-07-01T10:00:00Z", read(t, "%F %T UTC", nil, "2024-07-01 10:00:00 UTC"))
	assert.Equal(t, "2024-07-01T12:00:00Z", read(t, "auto", nil, "2024-07-01 12:00Z"))
}

func TestSetFormats(t *testing.T) {
	for _, c := range []struct{ format, text, want string }{
		{"unix", "5", "1970-01-01T00:00:05Z"},
		{"unix", " 1772618700.123 ", "2026-03-04T10:05:00.123Z"},
		{"unix", "-0.0000000001", "1969-12-31T23:59:59.999999999Z"},
		{"unix", "1e-999999999999999999999", "1970-01-01T00:00:00Z"},
		{"unix", "0e999999999", "1970-01-01T00:00:00Z"},
		{"unix", "1e999999999", "outside the range"},
		{"unix", "1772618700000", "looks like milliseconds: set timestamp_format: unix_ms"},
		{"unix_ms", "2026-03-04", "not a number of milliseconds"},
		{"unix_us", "1.5", "1970-01-01T00:00:00.0000015Z"},
		{"unix_ns", "1772618700123456789", "2026-03-04T10:05:00.123456789Z"},
		{"%d/%m/%Y", "03/04/2026", "2026-04-03T00:00:00Z"},
		{"%-m/%-d/%Y, %r", "3/4/2026, 12:05:00 AM", "2026-03-04T00:05:00Z"},
		{"%d/%m/%Y", "31/02/2026", "no such date"},
		{"%d/%m/%Y", "03/04/26", "outside the range"},
		{"%d/%m/%Y", "2026-04-03", `does not match timestamp_format "%d/%m/%Y"`},
		{"%Y-%j", "2026-366", "no such date"},
		{"%Y-%j", "2026-032", "2026-02-01T00:00:00Z"},
		{"%G-W%V-%u", "2026-W01-1", "2025-12-29T00:00:00Z"},
		{"%Y%m%d", "20260304", "2026-03-04T00:00:00Z"},
		{"%Y%m%d", "2026111", "does not match"},
		{"%F %T", "2016-12-31 23:59:60", "2016-12-31T23:59:59.999999999Z"},
		{"%F %T", "1960-12-01 00:00:00", "1960-12-01T00:00:00Z"},
		{"%F %T.%f%z", "2026-03-04 11:05:00.12345678+01:00", "2026-03-04T10:05:00.12345678Z"},
		{"%F %T %Z", "2026-03-04 10:05:00 IST", "ambiguous"},
		{"%F %T %z %Z", "2026-03-04 15:35:00 +0530 IST", "2026-03-04T10:05:00Z"},
		{"%s.%f", "1772618700.5", "2026-03-04T10:05:00.5Z"},
	} {
		assert.Contains(t, read(t, c.format, time.UTC, c.text), c.want, c)
	}
	assert.Equal(t, "2026-03-04T10:05:00Z", read(t, "%s", zone(t, "Asia/Tokyo"), "1772618700"))
}

func TestPatternsThatWouldMisreadAreRefused(t *testing.T) {
	for pattern, want := range map[string]string{
		"iso": "no directive", "%b %d %T": "no year", "%Y-%M-%d": "no month", "%F %H:%m": "%m twice", "%F %H:%M:%s": "mixes %s",
		"%F %I:%M": "%I and %p", "%F %H:%M %p": "%I and %p", "%G-%m-%d": "%G and %V", "%F %T.%L": `"%L"`, "%F %": `"%"`, "%F %:H": `"%:H"`,
	} {
		_, err := NewFormat(pattern, time.UTC)
		assert.ErrorContains(t, err, want, pattern)
	}
}

// The quick parser agrees with the full one, and both with the standard library on RFC 3339.
func FuzzAuto(f *testing.F) {
	for _, table := range []map[string][]string{spellings, refusals} {
		for _, texts := range table {
			for _, text := range texts {
				f.Add(text)
			}
		}
	}
	format := Auto(zone(f, "Europe/Berlin"))
	f.Fuzz(func(t *testing.T, text string) {
		for _, zone := range []*time.Location{time.UTC, nil} {
			if quick, ok := parseCommon([]byte(text), zone != nil); ok {
				slow, err := parseWritten([]byte(text), zone)
				require.NoError(t, err)
				require.Equal(t, slow, quick)
			}
		}
		got, err := format.Parse([]byte(text))
		want, wantErr := time.Parse(time.RFC3339Nano, text)
		if _, offset := want.Zone(); wantErr != nil || want.Year() < 1678 || want.Year() > 2261 || max(offset, -offset) > 18*secondsPerHour || strings.HasSuffix(text, ":60") {
			return
		}
		require.NoError(t, err)
		require.Equal(t, want.UnixNano(), got)
	})
}

func FuzzASeriesChangesNoAnswer(f *testing.F) {
	const usual = "2026-03-04T10:05:07.25Z"
	for _, rest := range []string{":59Z", ":60Z", ":5xZ", ":00.Z", ":00,5Z", ":01.123456789Z", ":01.1234567891Z", ":01.1xZ", ":01+01:00", ":01", "Z", "", "-01Z"} {
		f.Add(usual, usual[:16]+rest)
	}
	f.Add(usual, "2026-03-04T10:06:07.25Z")
	f.Add(usual, "2026-02-04T10:05:07.25Z")
	f.Add(strings.Repeat("\x00", 16)+":00Z", "2026-02-30T10:05:07Z")
	pattern, err := NewFormat("%Y-%d-%mT%H:%M:%SZ", time.UTC)
	require.NoError(f, err)
	formats := []*Format{Auto(nil), Auto(zone(f, "Europe/Berlin")), pattern}
	f.Fuzz(func(t *testing.T, first, second string) {
		for _, format := range formats {
			series := format.NewSeries()
			for _, text := range []string{first, second, second, first} {
				want, wantErr := format.Parse([]byte(text))
				got, err := series.Parse([]byte(text))
				require.Equal(t, wantErr, err)
				require.Equal(t, want, got)
			}
		}
	})
}

func FuzzEpochIsExact(f *testing.F) {
	for _, seed := range []string{"1772618700.123", "-1.5e-9", "9223372036.854775808", "-9223372036.8547758081", ".5", "5.", "1e", "00012e+3"} {
		f.Add(seed, uint8(0))
	}
	f.Fuzz(func(t *testing.T, text string, which uint8) {
		u := &units[which%4]
		got, err := u.parse([]byte(text))
		number, ok := parseEpoch([]byte(text))
		if !ok || max(number.exponent, -number.exponent) > 1000 {
			return
		}
		exact, ok := new(big.Rat).SetString(text)
		require.True(t, ok)
		exact.Mul(exact, big.NewRat(int64(math.Pow10(u.decimals)), 1))
		want := new(big.Int).Div(exact.Num(), exact.Denom())
		require.Equal(t, want.IsInt64(), err == nil)
		if err == nil {
			require.Equal(t, want.Int64(), got)
		}
	})
}

func FuzzWrittenTimesReadBack(f *testing.F) {
	f.Add(int64(1772618700), int16(60))
	f.Add(int64(-1), int16(-330))
	f.Fuzz(func(t *testing.T, seconds int64, minutesEast int16) {
		at := time.Unix(seconds%9e9, 0).In(time.FixedZone("", int(minutesEast)%(15*60)*60))
		want := at.UTC().Format(time.RFC3339)
		for _, layout := range []string{time.RFC3339, time.RFC1123Z, time.RubyDate, "02/Jan/2006:15:04:05 -0700", "20060102T150405Z0700", "Jan 2, 2006 3:04:05 PM -07:00"} {
			require.Equal(t, want, read(t, "auto", nil, at.Format(layout)), layout)
		}
		require.Equal(t, want, read(t, "auto", nil, at.String()))
		for _, pattern := range []string{"%d.%m.%Y %T%z", "%Y%j%H%M%S %:z", "%e %B %Y %r %z"} {
			require.Equal(t, want, read(t, pattern, nil, timefmt.Format(at, pattern)), pattern)
		}
	})
}

func FuzzPatternsNeverPanic(f *testing.F) {
	f.Add("%F %T.%f %Z", "2016-12-31 23:59:60.123456789 CET")
	f.Add("%G-%V %::z", "2026-53 +01:00:00")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		format, err := NewFormat(pattern, time.UTC)
		if err != nil {
			return
		}
		if _, err := format.Parse([]byte(text)); err != nil {
			require.Less(t, len(err.Error()), 200+10*len(pattern), "an error leaves the text to its caller")
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, c := range []struct{ name, format, text string }{
		{"rfc3339", "auto", "2025-12-31T23:59:56.057Z"},
		{"sql", "auto", "2025-12-31 23:59:56"},
		{"epoch", "auto", "1772618700123"},
		{"unix_ms", "unix_ms", "1772618700123"},
		{"pattern", "%d/%m/%Y %H:%M:%S", "31/12/2025 23:59:56"},
	} {
		b.Run(c.name, func(b *testing.B) {
			format, err := NewFormat(c.format, time.UTC)
			require.NoError(b, err)
			text := []byte(c.text)
			for b.Loop() {
				if _, err := format.Parse(text); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
