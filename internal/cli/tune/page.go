package tune

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/tidemark/internal/observe/printable"
)

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"percent": func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) },
}).Parse(pageSource))

// chart places everything by shares of its width and height, from the top left,
// so that the page can stretch it and leave text and dots their size.
type chart struct {
	Name           string
	XTicks, YTicks []tick
	XTitle         string
	Series         []series
	// Target and Chosen are the places of a level line and an upright one.
	Target, Chosen *float64
}

type tick struct {
	At    float64
	Label string
}

type series struct {
	Class  string
	Joined bool
	Dots   []dot
}

type dot struct {
	X, Y  float64
	Title string
}

// Path is the line through the dots, in a box of 100 by 100.
func (s series) Path() string {
	var path strings.Builder
	for _, d := range s.Dots {
		fmt.Fprintf(&path, "%.2f,%.2f ", 100*d.X, 100*d.Y)
	}
	return path.String()
}

// pageView is one report on the page. A query has one for each table.
type pageView struct {
	Summary, Verdict, Paste     string
	Recommended                 *millis
	Remarks                     []string
	Delays, Lateness, Transport [][]string
	Bars                        []barView
	TradeOff, Arrivals          chart
}

func (r *report) view(notes []string) pageView {
	remarks := append(r.remarks(), notes...)
	for i := range remarks {
		remarks[i] = printable.Escape(remarks[i])
	}
	return pageView{
		r.summary(), r.verdict(), r.YAML + r.Watermark, r.Recommended, remarks,
		r.delayRows(), r.latenessRows(), r.transportRows(), r.bars(), r.tradeOff(), r.arrivals(),
	}
}

func (r *report) writePage(out io.Writer) error {
	return pageTemplate.Execute(out, []pageView{r.view(nil)})
}

func (q *queryReport) writePage(out io.Writer) error {
	var views []pageView
	for _, r := range q.Tables {
		views = append(views, r.view(q.Notes))
	}
	return pageTemplate.Execute(out, views)
}

// tradeOff has square-root scales, which keep zero and give the small values room.
func (r *report) tradeOff() chart {
	trials := slices.Clone(r.Delays)
	if r.best != nil {
		trials = append(trials, r.best)
	}
	slices.SortFunc(trials, func(a, b *trial) int { return cmp.Compare(a.Delay, b.Delay) })
	trials = slices.Compact(trials)
	longest, highest := max(float64(trials[len(trials)-1].Delay), 1e6), max(2*r.Target, 1e-6)
	for _, t := range trials {
		highest = max(highest, t.LateShare, t.WrongShare)
	}
	highest = min(roundUp(highest), 1)
	x := func(delay millis) float64 { return math.Sqrt(float64(delay) / longest) }
	y := func(share float64) float64 { return 1 - math.Sqrt(share/highest) }

	c := chart{Name: "trade-off", XTitle: "delay", Target: new(y(r.Target))}
	late, wrong := series{Class: "late", Joined: true}, series{Class: "wrong", Joined: true}
	for _, t := range trials {
		late.Dots = append(late.Dots, dot{x(t.Delay), y(t.LateShare), fmt.Sprintf("%s: %s of events late", t.Delay, percent(t.LateShare))})
		wrong.Dots = append(wrong.Dots, dot{x(t.Delay), y(t.WrongShare), fmt.Sprintf("%s: %s of results wrong", t.Delay, percent(t.WrongShare))})
		if at := x(t.Delay); len(c.XTicks) == 0 || at-c.XTicks[len(c.XTicks)-1].At > 0.17 {
			c.XTicks = append(c.XTicks, tick{at, t.Delay.roughly()})
		}
	}
	c.Series = []series{wrong, late}
	for _, part := range []float64{0, 0.04, 0.2, 0.5, 1} {
		c.YTicks = append(c.YTicks, tick{y(part * highest), percent(part * highest)})
	}
	if r.best != nil {
		c.Chosen = new(x(r.best.Delay))
	}
	return c
}

// roundUp gives the next of 1, 2, 5, 10 and so on.
func roundUp(value float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(value)))
	for _, step := range []float64{1, 2, 5} {
		if value <= step*power {
			return step * power
		}
	}
	return 10 * power
}

func (r *report) arrivals() chart {
	c := chart{Name: "arrivals", XTitle: "position in the file"}
	if len(r.points) == 0 {
		return c
	}
	x, y := axisOf(r.points, func(p point) int64 { return p.arrival }), axisOf(r.points, func(p point) int64 { return p.time })
	covered, beyond := series{Class: "covered"}, series{Class: "beyond"}
	for _, p := range r.points {
		d := dot{X: x.place(p.arrival), Y: 1 - y.place(p.time)}
		if r.best != nil && millis(p.lateness) > r.best.Delay {
			beyond.Dots = append(beyond.Dots, d)
		} else {
			covered.Dots = append(covered.Dots, d)
		}
	}
	c.Series = []series{covered, beyond}
	for _, at := range []float64{0, 1.0 / 3, 2.0 / 3, 1} {
		label := humanize.Comma(x.value(at))
		if r.Transport != nil {
			c.XTitle, label = "arrival (UTC)", x.clock(at)
		}
		c.XTicks, c.YTicks = append(c.XTicks, tick{at, label}), append(c.YTicks, tick{1 - at, y.clock(at)})
	}
	return c
}

type axis struct{ low, span float64 }

// axisOf leaves out wild values, which then sit on its edge.
func axisOf(points []point, of func(point) int64) axis {
	values := make([]float64, len(points))
	for i, p := range points {
		values[i] = float64(of(p))
	}
	slices.Sort(values)
	last := len(values) - 1
	low, high := values[last/50], values[last-last/50]
	low, high = max(values[0], low-(high-low)/4), min(values[last], high+(high-low)/4)
	return axis{low, max(high-low, 1)}
}

func (a axis) place(value int64) float64 { return min(max((float64(value)-a.low)/a.span, 0), 1) }

func (a axis) value(at float64) int64 { return int64(math.Round(a.low + at*a.span)) }

func (a axis) clock(at float64) string {
	layout := time.TimeOnly
	switch span := a.span / float64(time.Hour); {
	case span > 90*24:
		layout = "Jan 2006"
	case span > 3*24:
		layout = "Jan 2"
	case span > 12:
		layout = "Mon 15:04"
	case span < 3.0/3600:
		layout = "04:05.000"
	}
	return time.Unix(0, a.value(at)).UTC().Format(layout)
}
