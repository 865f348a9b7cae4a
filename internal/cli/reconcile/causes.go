package reconcile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// cause is a way to compute the batch answer wrongly that gives the user's report.
type cause struct {
	// Kind is arrival_time, time_zone, duplicates, cutoff or rounding.
	Kind string `json:"kind"`
	Text string `json:"text"`
	// Missed counts the windows in which it does not give the report. It is zero, or small.
	Missed int `json:"windows_missed"`

	// short completes "The report ...".
	short string
	// wrongRows are the rows that it does not give, and extra the windows that it gives and the report lacks.
	wrongRows map[*reportRow]bool
	extra     map[id]bool
}

func (c *cause) misses(row *reportRow, of id) bool {
	return c.wrongRows[row] || row == nil && c.extra[of]
}

// theory is a cause that has yet to be tried.
type theory struct {
	kind, short, detail string
	options             replay.Options
	// reading is the usual one if its zone is nil.
	reading reading
}

// batchOptions give the batch answer as another system would compute it, which has no guard against stamps in the future.
func (a *audit) batchOptions() replay.Options {
	settings := *a.settings
	settings.KeepIDsFor, settings.Watermark.GuardFuture = math.MaxInt64, false
	return replay.Options{Settings: settings, Batch: true}
}

// findCause gives the first theory that reproduces the whole report. Failing that, it gives
// the nearest, if that leaves at most a tenth of the offBatch windows in which batch and the report differ.
func (a *audit) findCause(table reportTable, all map[id]*sides, offBatch int) (*cause, error) {
	if found := a.rounding(all); found != nil {
		return found, nil
	}
	var best *cause
	allowed := offBatch / 10
	for _, propose := range []func() ([]theory, error){
		a.arrivalTime, a.duplicates,
		func() ([]theory, error) { return a.cutoffs(table, all) },
		a.zones,
	} {
		theories, err := propose()
		if err != nil {
			return nil, err
		}
		for i := range theories {
			found, err := a.try(&theories[i], table, allowed)
			if err != nil || found != nil && found.Missed == 0 {
				return found, err
			}
			if found != nil {
				best, allowed = found, found.Missed-1
			}
		}
	}
	return best, nil
}

// try is nil if the theory misses more windows than allowed. It stops as soon as that is known.
func (a *audit) try(t *theory, table reportTable, allowed int) (*cause, error) {
	a.progress("trying whether the report " + t.short)
	if t.reading.zone != nil {
		table, _ = a.table(t.reading) // It is nil if two rows are then of one window.
	}
	if table == nil || t.options.Settings.Windows.Validate() != nil {
		return nil, nil
	}
	found := &cause{Kind: t.kind, short: t.short, wrongRows: map[*reportRow]bool{}, extra: map[id]bool{}}
	seen := map[*reportRow]bool{}
	t.options.Emit = func(r *engine.Result) {
		ours := resultOf(r, len(a.settings.Names))
		of := a.shorten(ours.id)
		row := table[of]
		seen[row] = true
		if row == nil {
			found.extra[of] = true
		} else if !a.agrees(ours.values, row) {
			found.wrongRows[row] = true
		}
	}
	missed := func() int { return len(found.wrongRows) + len(found.extra) }
	t.options.After = func(*replay.Event, *engine.Verdict, int) bool { return missed() <= allowed }
	if _, err := a.log.Replay(t.options); err != nil || missed() > allowed {
		return nil, err
	}
	for _, row := range table {
		if !seen[row] && !a.agrees(nil, row) {
			found.wrongRows[row] = true
		}
	}
	found.Missed = missed()
	if found.Missed > allowed {
		return nil, nil
	}
	found.Text = "The report " + t.short + ", which reproduces every row. " + t.detail
	if found.Missed > 0 {
		found.Text = fmt.Sprintf("The report %s, which reproduces all its rows but %d. %s", t.short, found.Missed, t.detail)
	}
	return found, nil
}

// rounding finds the least power of ten, up to a cent, that as --tolerance would make the report the batch answer.
func (a *audit) rounding(all map[id]*sides) *cause {
	lenient := *a
	for _, amount := range []string{"0.000000001", "0.000001", "0.0001", "0.005"} {
		lenient.tolerance = tolerance{amount: number(amount)}
		isEnough := true
		for _, s := range all {
			isEnough = isEnough && lenient.agrees(s.batch, s.row)
		}
		if isEnough {
			const short = "is rounded, or was added up in floats"
			return &cause{Kind: "rounding", short: short, Text: "The report " + short + ". With --tolerance " + amount + " it is the batch answer."}
		}
	}
	return nil
}

func (a *audit) arrivalTime() ([]theory, error) {
	if !a.log.HasArrival {
		return nil, nil
	}
	options := a.batchOptions()
	options.Restamp = func(event *replay.Event) int64 { return event.Arrival }
	return []theory{{
		kind: "arrival_time", short: "is grouped by arrival time", options: options,
		detail: "It puts an event in the window of its watermark.arrival_mapping, not of its timestamp_mapping.",
	}}, nil
}

func (a *audit) duplicates() ([]theory, error) {
	if !a.hasDuplicates {
		return nil, nil
	}
	options := a.batchOptions()
	options.Before = func(event *replay.Event) { event.ID, event.HasOffset = nil, false }
	return []theory{{kind: "duplicates", short: "has duplicates counted", options: options, detail: "It counts the repeated events that dedupe leaves out."}}, nil
}

// untried says what would let more causes be tried.
func (a *audit) untried() []string {
	if a.log.HasArrival {
		return nil
	}
	return []string{"Set watermark.arrival_mapping, so that grouping by arrival can be tried as the report's cause."}
}

// zoneNames has a populous zone for each offset and rule of summer time in wide use, the likeliest first.
var zoneNames = []string{
	"UTC", "America/New_York", "Europe/Berlin", "Europe/London", "America/Los_Angeles", "America/Chicago", "Asia/Shanghai",
	"Asia/Kolkata", "Asia/Tokyo", "America/Sao_Paulo", "America/Denver", "Australia/Sydney", "Europe/Athens", "Europe/Moscow",
	"Asia/Dubai", "Asia/Jakarta", "America/Mexico_City", "America/Bogota", "America/Phoenix", "America/Buenos_Aires", "Africa/Lagos",
	"Africa/Johannesburg", "Africa/Cairo", "Asia/Jerusalem", "Asia/Tehran", "Asia/Kabul", "Asia/Karachi", "Asia/Kathmandu", "Asia/Dhaka",
	"Asia/Yangon", "Australia/Darwin", "Australia/Adelaide", "Australia/Brisbane", "Pacific/Noumea", "Pacific/Auckland", "Pacific/Tarawa",
	"Pacific/Honolulu", "America/Anchorage", "America/Halifax", "America/Puerto_Rico", "America/Santiago", "America/St_Johns",
	"America/Noronha", "Atlantic/Azores", "Atlantic/Cape_Verde", "Pacific/Pago_Pago", "Pacific/Pitcairn",
}

// zones proposes that the report follows another zone's clock, or that it read the events' stamps as another zone's.
func (a *audit) zones() (theories []theory, err error) {
	stampZone := cmp.Or(a.log.StampZone, time.UTC)
	zones := []*time.Location{stampZone}
	for _, name := range zoneNames {
		zone, err := time.LoadLocation(name)
		if err != nil {
			return nil, err
		}
		if name != stampZone.String() {
			zones = append(zones, zone)
		}
	}
	hasZone := slices.ContainsFunc(a.theirs.rows, func(row reportRow) bool { return row.start.hasZone || row.end.hasZone })
	for _, zone := range zones {
		name := zone.String()
		if zone != time.UTC {
			name += time.Unix(0, a.log.Earliest).In(zone).Format(" (UTC-07:00)")
		}
		grouped := theory{kind: "time_zone", short: "follows another time zone, " + name, options: a.batchOptions(), reading: reading{zone: zone}}
		grouped.detail = "Its times are that zone's."
		if windows := &grouped.options.Settings.Windows; windows.Kind != windowing.Session || windows.SplitEvery != (windowing.Period{}) {
			windows.Zone, grouped.detail = zone, "To match it, set window.timezone: "+zone.String()+"."
		}
		theories = append(theories, grouped)
		if hasZone && zone != time.UTC {
			grouped.reading.ignoresZ, grouped.detail = true, "It writes that zone's local times as if they were UTC."
			theories = append(theories, grouped)
		}
		if zone != stampZone {
			misread := theory{kind: "time_zone", short: "reads the events' stamps in another time zone, " + name, options: a.batchOptions()}
			misread.detail = "The config reads them in " + stampZone.String() + "."
			misread.options.Restamp = func(event *replay.Event) int64 { return sameClockIn(event.Time, stampZone, zone) }
			theories = append(theories, misread)
		}
	}
	return theories, nil
}
