package windowing

import (
	"archive/zip"
	"fmt"
	"go/build"
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// everyZone reads Go's own copy of the zone database, and leaves out names that are links to another.
func everyZone(t *testing.T) (zones []*time.Location) {
	archive, err := zip.OpenReader(filepath.Join(build.Default.GOROOT, "lib", "time", "zoneinfo.zip"))
	require.NoError(t, err)
	defer func() { require.NoError(t, archive.Close()) }()
	seen := map[string]bool{}
	for _, entry := range archive.File {
		file, err := entry.Open()
		require.NoError(t, err)
		data, err := io.ReadAll(file)
		require.NoError(t, err)
		if !seen[string(data)] {
			seen[string(data)] = true
			zone, err := time.LoadLocationFromTZData(entry.Name, data)
			require.NoError(t, err)
			zones = append(zones, zone)
		}
	}
	require.Greater(t, len(zones), 300)
	return zones
}

// reading is what a zone's clock shows at t, as if that were UTC.
func reading(zone *time.Location, t int64) int64 {
	_, offset := time.Unix(0, t).In(zone).Zone()
	return t + int64(offset)*int64(time.Second)
}

// transitions lists when a zone's clock is changed, up to 2041. Later years repeat those rules.
func transitions(zone *time.Location) (instants []int64) {
	for at := time.Date(1800, 1, 1, 0, 0, 0, 0, zone); at.Year() < 2042; {
		_, end := at.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(at) {
			end = at.Add(day)
		}
		if at = end; reading(zone, at.UnixNano()) != reading(zone, at.UnixNano()-1)+1 {
			instants = append(instants, at.UnixNano())
		}
	}
	return instants
}

// oracle tells from package time alone where a zone's tumbling windows start.
type oracle struct {
	zone   *time.Location
	size   Period
	offset time.Duration
	// change is the transition under test.
	change int64
}

// number counts periods on the clock since 1970.
func (o oracle) number(t int64) int64 {
	wall := time.Unix(0, reading(o.zone, t)).Add(-o.offset).UTC()
	switch {
	case o.size.Months != 0:
		return floorDiv(int64(wall.Year()-1970)*12+int64(wall.Month()-1), int64(o.size.Months))
	case o.size.Weeks != 0:
		return floorDiv(int64(wall.Sub(time.Date(1969, 12, 29, 0, 0, 0, 0, time.UTC))), int64(o.size.fixed()))
	}
	return floorDiv(wall.UnixNano(), int64(o.size.Duration))
}

func (o oracle) isMark(t int64) bool {
	if o.size.fixed()%day != 0 { // Each time the clock shows a multiple, or jumps over one.
		return (reading(o.zone, t)-int64(o.offset))%int64(o.size.Duration) == 0 || o.number(t) > o.number(t-1)
	}
	// A date starts once, however often the clock goes back into it.
	return o.number(t) > o.number(t-1) && (t < o.change || o.number(t) > o.number(o.change-1))
}

// marksNear tries each instant that could be a mark: the change, and every quarter hour on the clocks before and after it.
func (o oracle) marksNear(reach time.Duration) (marks []int64) {
	const quarter = int64(15 * time.Minute)
	onClock := func(side int64) int64 { return side - (reading(o.zone, side)%quarter+quarter)%quarter }
	for t := onClock(o.change-1) - int64(reach); t < o.change; t += quarter {
		if o.isMark(t) {
			marks = append(marks, t)
		}
	}
	for t := onClock(o.change); t < o.change+int64(reach); t += quarter {
		if o.isMark(max(t, o.change)) {
			marks = append(marks, max(t, o.change))
		}
	}
	return marks
}

// walk visits the slices from before a transition to after it, and checks that each begins where the last one ended.
func walk(g grid, from, to int64, visit func(Window) error) error {
	for slice := g.slice(from); slice.Start <= to; {
		next := g.slice(slice.End)
		if slice.End <= slice.Start || g.slice(slice.Start) != slice || g.slice(slice.End-1) != slice || next.Start != slice.End {
			return fmt.Errorf("%v and %v do not tile", slice, next)
		}
		if err := visit(slice); err != nil {
			return err
		}
		slice = next
	}
	return nil
}

func checkTumbling(g grid, o oracle) error {
	const reach = 2 * time.Hour
	marks := o.marksNear(reach)
	err := walk(g, o.change-int64(reach+time.Hour), o.change+int64(reach), func(window Window) error {
		if len(marks) > 0 && marks[0] == window.Start {
			marks = marks[1:]
		}
		if !o.isMark(window.Start) || !o.isMark(window.End) || g.after(window.Start) != window || g.lastEnd(window.Start) != window.End {
			return fmt.Errorf("%v is not a window on the clock", window)
		}
		if o.size.fixed()%day == 0 && window.End < o.change && o.number(window.Start) != o.number(window.End-1) {
			return fmt.Errorf("%v holds two dates", window)
		}
		return nil
	})
	if err == nil && len(marks) > 0 {
		return fmt.Errorf("no window starts at %d", marks[0])
	}
	return err
}

// checkOverlapping compares windows with the tumbling ones of their stride, which checkTumbling vouches for.
func checkOverlapping(g, strides, periods grid, c *Config, change int64) error {
	return walk(g, change-int64(time.Hour), change+int64(time.Hour), func(slice Window) error {
		if slice != strides.slice(slice.Start) {
			return fmt.Errorf("%v is not one stride", slice)
		}
		t, held, last := slice.Start, 0, Window{}
		for window := g.after(t); window.Start <= t; window = g.after(window.End) {
			if window.End <= max(t, last.End) && held > 0 || strides.slice(window.Start).Start != window.Start || strides.slice(window.End).Start != window.End {
				return fmt.Errorf("%v is out of order or off the grid", window)
			}
			if c.Kind == Cumulative && (window.Start != periods.slice(t).Start || window.End > periods.slice(t).End) {
				return fmt.Errorf("%v leaves its period", window)
			}
			held, last = held+1, window
			if c.Kind == Cumulative && held == 2 && window.End < periods.slice(t).End { // The middle adds nothing.
				window.End = periods.slice(t).End - 1
			}
		}
		if held == 0 || last.End != g.lastEnd(t) || g.after(slice.End-1) != g.after(t) || g.lastEnd(slice.End-1) != last.End {
			return fmt.Errorf("the last window of %v is %v, not one that ends at %d", slice, last, g.lastEnd(t))
		}
		// Where a zone skips a date, two windows have one end.
		if c.Kind == Sliding && held != int(c.Size.longest()/c.Slide.longest()) && reading(c.Zone, change)-reading(c.Zone, change-1) < int64(23*time.Hour) {
			return fmt.Errorf("%v is in %d windows", slice, held)
		}
		return nil
	})
}

func TestCalendarWindowsTileTimeInEveryZone(t *testing.T) {
	hour, oneDay, oneMonth := Period{Duration: time.Hour}, Period{Duration: day}, Period{Months: 1}
	configs := []Config{
		{Kind: Tumbling, Size: Period{Duration: 30 * time.Minute}},
		{Kind: Tumbling, Size: hour},
		{Kind: Tumbling, Size: Period{Duration: 2 * time.Hour}, Offset: -30 * time.Minute},
		{Kind: Tumbling, Size: Period{Duration: 7 * time.Hour}},
		{Kind: Tumbling, Size: oneDay},
		{Kind: Tumbling, Size: oneDay, Offset: 150 * time.Minute},
		{Kind: Tumbling, Size: Period{Weeks: 1}},
		{Kind: Tumbling, Size: oneMonth},
		{Kind: Sliding, Size: Period{Duration: 3 * time.Hour}, Slide: hour},
		{Kind: Sliding, Size: Period{Duration: 3 * day}, Slide: oneDay},
		{Kind: Sliding, Size: Period{Months: 2}, Slide: oneMonth},
		{Kind: Cumulative, Size: Period{Duration: 7 * time.Hour}, Step: hour},
		{Kind: Cumulative, Size: oneDay, Step: hour},
		{Kind: Cumulative, Size: oneMonth, Step: oneDay},
	}
	seen := map[[3]int64]bool{}
	for _, zone := range everyZone(t) {
		// Many zones change their clocks alike, so all sizes meet each such change only once.
		all := append(transitions(zone), time.Date(2100, 1, 1, 0, 0, 0, 0, zone).UnixNano())
		var novel []int64
		for _, change := range all {
			if clocks := [3]int64{change, reading(zone, change-1), reading(zone, change)}; !seen[clocks] {
				seen[clocks], novel = true, append(novel, change)
			}
		}
		tumbling := map[Period]grid{}
		for _, c := range configs {
			c.Zone = zone
			require.NoError(t, c.Validate())
			g, changes := newGrid(&c), novel
			if c.Kind == Tumbling && c.Offset == 0 {
				tumbling[c.Size] = g
			}
			if c.Kind == Tumbling && (c.Size == hour || c.Size == oneDay) {
				changes = all
			}
			check := func(change int64) error { return checkTumbling(g, oracle{zone, c.Size, c.Offset, change}) }
			if _, stride := c.stride(); c.Kind != Tumbling {
				check = func(change int64) error { return checkOverlapping(g, tumbling[stride], tumbling[c.Size], &c, change) }
			}
			for _, change := range changes {
				if err := check(change); err != nil {
					t.Errorf("%s %s in %s, around %s (%d): %v", c.Kind, c.Size, zone, time.Unix(0, change).In(zone), change, err)
					break
				}
			}
		}
	}
}
