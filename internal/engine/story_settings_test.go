package engine_test

import (
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

func (s *story) configure(c *engine.Config, settings []string) {
	windows, policy := &c.Windows, &c.Watermark
	durations := map[string]*time.Duration{
		"size": &windows.Size.Duration, "slide": &windows.Slide.Duration, "step": &windows.Step.Duration, "gap": &windows.Gap,
		"allowed_lateness": &windows.AllowedLateness, "early_every": &windows.EarlyEvery, "empty_for": &windows.EmptyFor,
		"delay": &policy.Delay, "idle_timeout": &policy.IdleTimeout, "max_jump": &policy.MaxJump,
		"max_future_skew": &policy.MaxFutureSkew, "forget_after": &c.ForgetAfter, "keep_for": &c.KeepIDsFor,
	}
	integers := map[string]*int{
		"expected_sources": &policy.ExpectedSources, "max_sources": &c.MaxSources,
		"max_open_windows": &windows.MaxCells, "max_values": &windows.MaxValues,
	}
	switches := map[string]*bool{
		"advance_when_idle": &policy.AdvanceWhenIdle, "declared_only": &policy.DeclaredOnly, "on_expiry": &windows.OnExpiry,
		"mode=delta": &windows.Delta, "scope=source": &c.PerSource, "time=processing": &c.ProcessingTime,
	}
	for _, setting := range settings {
		switch name, value, _ := strings.Cut(setting, "="); {
		case durations[name] != nil:
			*durations[name] = s.duration(value)
			policy.GuardFuture = policy.GuardFuture || name == "max_future_skew"
		case integers[name] != nil:
			*integers[name] = s.integer(value)
		case switches[setting] != nil:
			*switches[setting] = true
		case name == "adaptive_percentile":
			policy.AdaptiveQuantile = float64(s.integer(value)) / 100
		case name == "timezone":
			var err error
			windows.Zone, err = time.LoadLocation(value)
			require.NoError(s.t, err)
		case name == "aggregates":
			c.Names = strings.Split(value, ",")
			windows.Aggregates = configOf(windowing.Config{}, c.Names...).Windows.Aggregates
		case name == "k":
			windows.Aggregates[0].K = s.integer(value)
		default: // The engine refuses a word that is no kind of window.
			windows.Kind = windowing.Kind(setting)
		}
	}
}

func (s *story) integer(text string) int {
	number, err := strconv.Atoi(text)
	require.NoError(s.t, err)
	return number
}

// duration reads a bare number as seconds.
func (s *story) duration(text string) time.Duration {
	if text[len(text)-1] <= '9' {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	require.NoError(s.t, err)
	return d
}
