package windowing

// Window is the time from Start up to, but not including, End.
type Window struct{ Start, End int64 }

// grid lays out windows whose places do not depend on the events. Ends rise
// from one window to the next, and starts never fall.
type grid interface {
	// after is the first window that ends after t. It holds t.
	after(t int64) Window
	// lastEnd is the end of the last window that holds t.
	lastEnd(t int64) int64
	// slice is the time around t in which no window starts or ends.
	slice(t int64) Window
}

// firstMonday is the start of the week that holds the Unix epoch.
const firstMonday = -3 * day

func newGrid(c *Config) grid {
	_, stride := c.stride()
	if stride.isZero() {
		return nil
	}
	origin, zone := int64(c.Offset), newZone(c.Zone)
	if stride.Weeks != 0 || c.Size.Weeks != 0 {
		origin += int64(firstMonday)
	}
	strides := newRuler(stride, Period{}, origin, zone)
	switch c.Kind {
	case Sliding:
		return slidingGrid{strides, newRuler(stride, c.Size, origin, zone)}
	case Cumulative:
		return cumulativeGrid{newRuler(c.Size, Period{}, origin, zone), strides}
	default:
		return tumblingGrid{strides}
	}
}

type tumblingGrid struct{ marks ruler }

func (g tumblingGrid) after(t int64) Window  { return around(g.marks, t) }
func (g tumblingGrid) lastEnd(t int64) int64 { return around(g.marks, t).End }
func (g tumblingGrid) slice(t int64) Window  { return around(g.marks, t) }

// slidingGrid pairs the start and the end that have the same index.
type slidingGrid struct{ starts, ends ruler }

func (g slidingGrid) after(t int64) Window {
	i := g.ends.index(t) + 1
	return Window{g.starts.at(i), g.ends.at(i)}
}

func (g slidingGrid) lastEnd(t int64) int64 { return g.ends.at(g.starts.index(t)) }

func (g slidingGrid) slice(t int64) Window {
	starts, ends := around(g.starts, t), around(g.ends, t)
	return Window{max(starts.Start, ends.Start), min(starts.End, ends.End)}
}

// cumulativeGrid runs from the start of a period to each step within it.
type cumulativeGrid struct{ periods, steps ruler }

func (g cumulativeGrid) after(t int64) Window {
	return Window{around(g.periods, t).Start, around(g.steps, t).End}
}

func (g cumulativeGrid) lastEnd(t int64) int64 { return around(g.periods, t).End }
func (g cumulativeGrid) slice(t int64) Window  { return around(g.steps, t) }
