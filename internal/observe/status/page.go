package status

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/observe/printable"
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"count": humanize.Comma, "countOf": countOf, "share": share, "millis": spellMillis,
		"text": printable.Escape, "size": func(bytes int64) string { return humanize.IBytes(uint64(bytes)) },
	}).ParseFS(web, "web/page.html"))
})

// page is a snapshot laid out for the template.
type page struct {
	*snapshot
	Zone                    *time.Location
	ProcessingTime, IsQuery bool
	// Timeline and Histogram are nil when there is nothing to draw.
	Timeline  *timeline
	Histogram *histogram
	// Search is nil without status.show_values.
	Search *search
}

// percent is a position or a length in a chart. It needs no inline style, which the policy forbids.
type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

type tick struct {
	X     percent
	Label string
}

func renderPage(s *snapshot, config *engine.Config, search *search) ([]byte, error) {
	p := &page{snapshot: s, Zone: cmp.Or(config.Windows.Zone, time.UTC), ProcessingTime: config.ProcessingTime, IsQuery: len(config.Tables) > 0, Search: search}
	p.Timeline = newTimeline(s, p.Zone, config.PerSource)
	if s.Lateness != nil {
		p.Histogram = newHistogram(s.Lateness.Histogram, &config.Watermark)
	}
	var html bytes.Buffer
	err := pageTemplate().Execute(&html, p)
	return html.Bytes(), err
}

// Stamp writes a reading of the clock.
func (p *page) Stamp(t instant) string { return t.in(p.Zone).Format(time.DateTime + " MST") }

func (t instant) in(zone *time.Location) time.Time { return time.Unix(0, int64(t)).In(zone) }

func countOf(count int64, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return humanize.Comma(count) + " " + noun
}

// share never rounds some to none or to all.
func share(part, whole int64) string {
	switch value := 100 * float64(part) / float64(whole); {
	case part == 0:
		return ""
	case part == whole:
		return "100%"
	case value < 0.1:
		return "<0.1%"
	default:
		return fmt.Sprintf("%.1f%%", min(value, 99.9))
	}
}

func spellMillis(ms int64) string { return printable.Brief(time.Duration(ms) * time.Millisecond) }
