package format

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// zoneRules are a zone's offsets from 1900 to 2100, in order. They are stored because
// Go prefers the host's zone data to ours, so one name can mean other rules at the next start.
type zoneRules []zoneRule

// zoneRule is in seconds.
type zoneRule struct {
	From   int64 `json:"t"`
	Offset int   `json:"o"`
}

func rulesOf(zone *time.Location) (rules zoneRules) {
	if zone == nil || zone == time.UTC {
		return nil
	}
	for at := time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC).In(zone); at.Year() < 2100; {
		_, offset := at.Zone()
		if len(rules) == 0 || offset != rules[len(rules)-1].Offset {
			rules = append(rules, zoneRule{at.Unix(), offset})
		}
		_, end := at.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(at) { // Go ends rule-based leap years a day early.
			end = at.Add(24 * time.Hour)
		}
		at = end
	}
	return rules
}

func (r zoneRules) offsetAt(nanos int64) time.Duration {
	second := time.Unix(0, nanos).Unix()
	after := sort.Search(len(r), func(i int) bool { return r[i].From > second })
	return time.Duration(r[max(after-1, 0)].Offset) * time.Second
}

// checkZone refuses state with an open window that today's zone data moves. The
// engine's own check is not enough: the hourly slices of a cumulative day stay on
// the grid when midnight moves by an hour, and would be added to the wrong day.
func (h *Header) checkZone(stored *Header, restored engine.View) error {
	if len(stored.ZoneRules) == 0 || len(h.ZoneRules) == 0 || slices.Equal(stored.ZoneRules, h.ZoneRules) {
		return nil
	}
	check := func(window windowing.Window) error {
		for _, edge := range [...]int64{window.Start, window.End} {
			shift := h.ZoneRules.offsetAt(edge) - stored.ZoneRules.offsetAt(edge)
			// The header does not have a query's window sizes, so any shift counts.
			if shift != 0 && (h.Query != "" || h.Window.isMovedBy(shift)) {
				return h.ZoneChanged(fmt.Errorf("the zone's offset at %s is not the one that its windows were made with", engine.FormatTime(edge)))
			}
		}
		return nil
	}
	for _, open := range restored.Open() {
		if err := check(open.Window); err != nil {
			return err
		}
	}
	if next := restored.Explain().Window; next != (windowing.Window{}) { // Open lacks a query's windows.
		return check(next)
	}
	return nil
}

// isMovedBy reports whether the windows' edges move when the clock is shifted.
func (w *Window) isMovedBy(shift time.Duration) bool {
	return slices.ContainsFunc([]Period{w.Size, w.Slide, w.Step, w.SplitEvery}, func(p Period) bool {
		return p != Period{} && (p.Duration == 0 || shift%p.Duration != 0)
	})
}

// ZoneChanged adds the way out to a sign that the state was written under other zone data.
func (h *Header) ZoneChanged(sign error) error {
	return fmt.Errorf("it was written with other zone data for %s than this host has: %w. "+
		"Set the environment variable ZONEINFO to the zone data that wrote it, or start with empty state and replay the input", h.Window.Timezone, sign)
}
