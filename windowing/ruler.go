package windowing

import "time"

// ruler numbers a rising series of marks on the time line.
type ruler interface {
	// index is the number of the last mark at or before t.
	index(t int64) int64
	// at is the time of a mark.
	at(index int64) int64
}

// around is the stretch between two marks that holds t.
func around(r ruler, t int64) Window {
	i := r.index(t)
	return Window{r.at(i), r.at(i + 1)}
}

// newRuler puts a mark every period from origin, each then moved on by shift.
func newRuler(period, shift Period, origin int64, zone zone) ruler {
	var wall ruler = fixedRuler{int64(period.fixed()), origin + int64(shift.fixed())}
	if period.Months != 0 {
		wall = monthRuler{int64(period.Months), int64(shift.Months), origin}
	}
	switch {
	case zone == nil:
		return wall
	case period.fixed()%day == 0:
		return dateRuler{wall, zone}
	default:
		return newClockRuler(int64(period.fixed()), origin, int64(shift.fixed()/period.fixed()), zone)
	}
}

type fixedRuler struct{ period, origin int64 }

func (r fixedRuler) index(t int64) int64 { return floorDiv(t-r.origin, r.period) }
func (r fixedRuler) at(i int64) int64    { return r.origin + i*r.period }

type monthRuler struct{ months, firstMonth, origin int64 }

func (r monthRuler) index(t int64) int64 {
	year, month, _ := time.Unix(0, t-r.origin).UTC().Date()
	return floorDiv(int64(year-1970)*12+int64(month-1)-r.firstMonth, r.months)
}

func (r monthRuler) at(i int64) int64 {
	return time.Date(1970, time.January+time.Month(r.firstMonth+i*r.months), 1, 0, 0, 0, 0, time.UTC).UnixNano() + r.origin
}

// floorDiv rounds down where Go rounds towards zero, which is wrong before 1970.
func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}
