package engine_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// TestStories plays each script in testdata/stories, whose README gives the language.
func TestStories(t *testing.T) {
	paths, err := filepath.Glob("testdata/stories/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			script, err := os.ReadFile(path)
			require.NoError(t, err)
			s := story{t: t}
			for line := range strings.Lines(string(script)) {
				if strings.HasPrefix(line, " ") {
					continue
				}
				s.transcript.WriteString(line)
				if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
					s.play(words[0], words[1:])
					s.tell()
				}
			}
			require.Equal(t, string(script), s.transcript.String())
		})
	}
}

var storyStart = time.Date(2020, 6, 1, 10, 0, 0, 0, time.UTC)

type story struct {
	t          *testing.T
	rig        *rig
	clock      engine.Clock
	watermarks map[string]int64
	transcript strings.Builder
}

func (s *story) say(format string, args ...any) {
	fmt.Fprintf(&s.transcript, "  "+format+"\n", args...)
}

func (s *story) play(command string, args []string) {
	switch command {
	case "given":
		config := configOf(windowing.Config{Kind: windowing.Tumbling}, "count")
		s.configure(&config, args)
		s.rig, s.clock, s.watermarks = newRig(s.t, config), engine.Clock{Wall: storyStart.UnixNano()}, map[string]int64{}
	case "send":
		for _, text := range args {
			s.send(text)
		}
	case "wait":
		s.clock.Wall += int64(s.duration(args[0]))
		s.clock.Idle += s.duration(args[0])
		s.rig.Tick(s.clock)
		s.rig.results = bySource(s.rig.results)
	case "await":
		s.rig.SetClock(s.clock)
		s.rig.Await([]byte(strconv.Quote(args[0])))
	case "flush":
		s.rig.Flush()
	case "raise":
		s.rig.RaiseWatermark(s.instant(args[0]))
	case "commit":
		s.rig.commit()
	case "restart":
		s.rig.commit()
		fallthrough
	case "crash":
		s.configure(&s.rig.config, args)
		s.rig.open()
		s.clock.Idle = 0
	case "explain":
		reason := s.rig.Explain()
		if s.say("%s", reason.Text); reason.Silence != 0 {
			s.say("stuck for %s", reason.Silence)
		}
	case "ledger":
		ledger := s.rig.ledger()
		if s.say("%s", &ledger); ledger.Future != 0 {
			s.say("future=%d", ledger.Future)
		}
	default:
		s.t.Fatalf("unknown command %q", command)
	}
}

var eventPattern = regexp.MustCompile(`^(?:([A-Za-z]\w*):)?(?:(\w+)@)?([^=*]+)(?:=([^*]+))?(?:\*(\d+))?$`)

func (s *story) send(text string) {
	options := strings.Split(text, ",")
	parts := eventPattern.FindStringSubmatch(options[0])
	require.NotNil(s.t, parts, text)
	source, key, stamp, value := parts[1], parts[2], parts[3], parts[4]
	if value == "" {
		value = "1"
	}
	event := eventOf(&s.rig.config, key, 0, value)
	if stamp == "?" {
		event.Err = errors.New("unreadable")
	} else if stamp != "now" {
		event.Time = s.instant(stamp)
	}
	if source != "" {
		event.Source = []byte(strconv.Quote(source))
	}
	for _, option := range options[1:] {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "id":
			event.ID = []byte(value)
		case "offset":
			event.Partition, event.Offset, event.HasOffset = event.Source, int64(s.integer(value)), true
		case "same_message":
			event.SharesOffset = true
		case "declares":
			event.Declared, event.HasDeclared = s.instant(value), true
		case "arrived":
			event.Arrival, event.HasArrival = s.instant(value), true
		default:
			s.t.Fatalf("unknown option %q", option)
		}
	}

	s.rig.SetClock(s.clock)
	for range max(s.integer("0"+parts[5]), 1) {
		switch verdict := s.rig.Apply(event); {
		case verdict.Err != nil:
			s.say("%s is rejected: %v", text, verdict.Err)
		case verdict.PartlyLate:
			s.say("%s is partly late", text)
		case verdict.Outcome != engine.Counted:
			s.say("%s is %s", text, verdict.Outcome)
		}
		s.tellResults()
	}
}

// tell writes the new results, and then each watermark that has moved.
func (s *story) tell() {
	s.tellResults()
	now := map[string]int64{"": s.rig.Gauges().Watermark}
	if s.rig.config.PerSource {
		clear(now)
		for source := range s.rig.Sources() {
			now[" of "+engine.SourceText(source.Name)] = source.Watermark
		}
	}
	for _, whose := range slices.Sorted(maps.Keys(now)) {
		if before, known := s.watermarks[whose]; now[whose] != watermark.None && (!known || before != now[whose]) {
			s.say("watermark%s %s", whose, s.spell(now[whose]))
		}
	}
	s.watermarks = now
}

func (s *story) tellResults() {
	for _, r := range s.rig.take() {
		line := s.spellWindow(r.Window)
		if r.Key != "" {
			line = r.Key + " " + line
		}
		if r.Source != "" {
			line = engine.SourceText(r.Source) + ": " + line
		}
		for i, name := range s.rig.config.Names {
			line += " " + name + "=" + r.Values[i]
		}
		if line += " " + r.Timing.String(); r.Revision > 0 {
			line += fmt.Sprint(", revision ", r.Revision)
		}
		for _, window := range r.Replaces {
			line += ", replaces " + s.spellWindow(window)
		}
		s.say("%s", line)
	}
}

func (s *story) spellWindow(w windowing.Window) string {
	return "[" + s.spell(w.Start) + "," + s.spell(w.End) + ")"
}

const dateLayout = "2006-01-02T15:04Z07:00"

func (s *story) spell(t int64) string {
	if zone := s.rig.config.Windows.Zone; zone != nil {
		return time.Unix(0, t).In(zone).Format(dateLayout)
	}
	return strconv.FormatFloat(time.Unix(0, t).Sub(storyStart).Seconds(), 'f', -1, 64)
}

func (s *story) instant(text string) int64 {
	if date, err := time.Parse(dateLayout, text); err == nil {
		return date.UnixNano()
	}
	return storyStart.Add(s.duration(text)).UnixNano()
}
