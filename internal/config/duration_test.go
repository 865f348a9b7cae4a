package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/windowing"
)

func TestPeriods(t *testing.T) {
	for text, want := range map[string]windowing.Period{
		"0":       {},
		"0ms":     {},
		"1.5µs":   {Duration: 1500},
		"-90m":    {Duration: -90 * time.Minute},
		"1d12h":   {Duration: 36 * time.Hour},
		"-1d12h":  {Duration: -36 * time.Hour},
		".5d":     {Duration: 12 * time.Hour},
		"7d":      {Duration: 7 * day},
		"1w2d1ns": {Duration: 9*day + 1},
		"2w":      {Weeks: 2},
		"12mo":    {Months: 12},
	} {
		got, err := parsePeriod(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestBadPeriods(t *testing.T) {
	for cause, texts := range map[string][]string{
		"is not a duration": {"", "-", "5", "d", "1d5", "5 m", "5min", "1M", "1h-5m", "--1h", "1..5h", "PT5M"},
		"whole and alone":   {"1mo2d", "1.5mo", "-1mo"},
		"write 12mo":        {"1y"},
		"50 years":          {"20000d", "9999999999999999999h", "2562047h", "15000d15000d", "99999999999999999999mo", "40000w"},
	} {
		for _, text := range texts {
			_, err := parsePeriod(text)
			assert.ErrorContains(t, err, cause, text)
		}
	}
}

func FuzzDurationsAgreeWithGo(f *testing.F) {
	for _, seed := range []string{"0", "+0", "1h2m3.5s", "-.5ms", "1.h", "1d", "3000000h", "1us1μs"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseDuration(text)
		require.LessOrEqual(t, got.Abs(), windowing.MaxDuration)
		if want, goErr := time.ParseDuration(text); goErr == nil && want.Abs() <= windowing.MaxDuration {
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}
