package bind

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Zones must load on machines that have no zone database.

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
	"example.com/tidemark/windowing"
)

// The keys of SET that have an effect.
const (
	ZoneKey = "table.local-time-zone"
	TTLKey  = "table.exec.state.ttl"
)

// Settings is what SET chose.
type Settings struct {
	Zone *time.Location
	// TTL is zero if state is kept for ever.
	TTL time.Duration
}

func (b *binder) set(option *syntax.Option) {
	key, value := string(option.Key), strings.TrimSpace(string(option.Value))
	switch key {
	case ZoneKey:
		b.Zone = zoneNamed(option.Pos, value)
	case TTLKey:
		b.TTL = flinkDuration(option.Pos, value)
	default:
		// Flink has hundreds of settings, and its scripts must run unchanged.
		warning := fmt.Sprintf("line %d: SET '%s' has no effect here.", option.Pos.Line, key)
		if key == "table.exec.source.idle-timeout" {
			warning += " Set watermark.idle_timeout in the config."
		} else if best, isClose := nearest(key, []string{ZoneKey, TTLKey}); isClose {
			warning += " Did you mean '" + best + "'?"
		}
		b.Warnings = append(b.Warnings, warning)
	}
}

func zoneNamed(at syntax.Position, name string) *time.Location {
	zone, err := expr.LoadZone(name)
	if err != nil {
		panic(syntax.Errorf(at, "unknown time zone '%s'", name).WithFix("Name one such as 'Europe/Berlin', 'UTC' or 'GMT+08:00'."))
	}
	return zone
}

var durationUnits = map[string]time.Duration{
	"": time.Millisecond, "ms": time.Millisecond, "milli": time.Millisecond, "millisecond": time.Millisecond,
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hour": time.Hour, "d": 24 * time.Hour, "day": 24 * time.Hour,
}

// flinkDuration reads a whole number and a unit, as Flink's settings have them.
func flinkDuration(at syntax.Position, text string) time.Duration {
	rest := strings.TrimLeft(text, "0123456789")
	count, err := strconv.ParseInt(strings.TrimSuffix(text, rest), 10, 64)
	name := strings.ToLower(strings.TrimSpace(rest))
	unit := durationUnits[name]
	if unit == 0 {
		unit = durationUnits[strings.TrimSuffix(name, "s")]
	}
	if err != nil || unit == 0 || count > int64(windowing.MaxDuration/unit) {
		panic(syntax.Errorf(at, "'%s' is not a length of time of up to 50 years", text).
			WithFix("Write a whole number and a unit, such as '90 min', '36 h' or '7 d'."))
	}
	return time.Duration(count) * unit
}
