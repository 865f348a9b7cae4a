package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// Parse turns the fields of Spec into settings. It refuses all that lint does, and builds no output.
func Parse(parsed *service.ParsedConfig, mounting Mounting) (*Config, error) {
	return EventWindow.Parse(parsed, mounting)
}

// Parse is the function of that name, for either component.
func (c Component) Parse(parsed *service.ParsedConfig, mounting Mounting) (*Config, error) {
	tree, err := parsed.FieldAny()
	if err != nil {
		return nil, err
	}
	f := newFields(tree)
	f.compile = parsed.FieldBloblang
	config := f.configOf(c, mounting)
	f.refuseUnvisited("", tree)
	if len(f.problems) > 0 {
		return nil, errors.New(strings.Join(f.problems, "; "))
	}
	return config, nil
}

func (f *fields) configOf(component Component, mounting Mounting) *Config {
	if component == EventSQL {
		return f.queryConfig(mounting)
	}
	return f.config(mounting)
}

// config reads every field of an event_window, then checks how they combine.
func (f *fields) config(mounting Mounting) *Config {
	c := &Config{}
	f.refuseMisplaced()
	f.readShared(c)
	f.readEvents(c)
	f.readWindows(c)
	f.readWatermark(c)
	f.readAggregates(c)
	// A field that could not be read looks unset, and would draw a second, misleading complaint.
	if len(f.problems) == 0 {
		f.checkCombinations(c, mounting)
	}
	if c.Engine.ProcessingTime {
		c.Engine.Watermark = watermark.Config{}
	}
	return c
}

func (f *fields) readEvents(c *Config) {
	c.Engine.ProcessingTime = f.choice("time", "event", "processing") == "processing"
	c.Read.Timestamp = f.mapping("timestamp_mapping")
	c.Read.TimestampFormat = f.timestampFormat()
	c.Read.TimestampZone = f.zone("timestamp_timezone")
	c.Read.Filter = f.mapping("filter")
	c.Read.Key = f.mapping("key_mapping")
	c.ShowValues = f.flag("status.show_values")
	c.Read.Watermark = f.mapping("watermark.mapping")
}

func (f *fields) readWindows(c *Config) {
	c.Engine.Windows = windowing.Config{
		Kind:            windowing.Kind(f.choice("window.type", windowKinds...)),
		Size:            f.period("window.size"),
		Slide:           f.period("window.slide"),
		Step:            f.period("window.step"),
		Gap:             f.duration("window.gap"),
		SplitEvery:      f.period("window.split_every"),
		Offset:          f.signedDuration("window.offset"),
		AllowedLateness: f.duration("late.allowed_lateness"),
		EarlyEvery:      f.durationOrOff("emit.early_every"),
		Delta:           f.choice("emit.mode", "total", "delta") == "delta",
		OnExpiry:        f.flag("emit.on_expiry"),
		EmptyFor:        f.durationOrOff("emit.empty_for"),
		MaxCells:        c.Engine.Windows.MaxCells,
		MaxValues:       c.Engine.Windows.MaxValues,
	}
	if zone := f.zone("window.timezone"); zone != nil && zone != time.UTC {
		c.Engine.Windows.Zone = zone
	} else if c.Read.TimestampZone == nil {
		c.Read.TimestampZone = time.UTC
	}
}

func (f *fields) readWatermark(c *Config) {
	policy := &c.Engine.Watermark
	policy.Delay = f.duration("watermark.max_out_of_orderness")
	policy.DeclaredOnly = c.Read.Watermark != nil && f.text("watermark.max_out_of_orderness") == ""
	policy.AdaptiveQuantile = parseField(f, "watermark.adaptive_percentile", parsePercentile)
	c.Engine.PerSource = f.choice("watermark.scope", "global", "source") == "source"
	c.Engine.ForgetAfter = f.durationOrOff("watermark.forget_after")
}

func (f *fields) readAggregates(c *Config) {
	list := get[[]any](f, "aggregates")
	if len(list) == 0 {
		f.refuse("aggregates is empty: list at least one, or remove the field to get a count")
	}
	for i := range list {
		path := "aggregates." + strconv.Itoa(i)
		name := f.text(path + ".name")
		aggregate := windowing.Aggregate{
			Type:     strings.ToLower(f.text(path + ".type")),
			Quantile: f.number(path + ".quantile"),
			K:        f.whole(path + ".k"),
		}
		read := Aggregate{Value: f.mapping(path + ".mapping"), Check: f.mapping(path + ".check")}

		switch {
		case name == "":
			f.refuse("%s has no name: set name to the field that results should carry it in", path)
		case slices.Contains(c.Engine.Names, name):
			f.refuse("two aggregates are named %q: rename one, since each is a field of the result", name)
		case slices.Contains(resultFieldNames(), name):
			f.refuse("%s is named %q, which is a field of results already: rename it", path, name)
		}
		switch err := aggregate.Validate(); {
		case !slices.Contains(windowing.AggregateTypes(), aggregate.Type):
			f.refuse("%s (%q): type %q is unknown: use one of %s", path, name, aggregate.Type, strings.Join(windowing.AggregateTypes(), ", "))
		case err != nil:
			f.refuse("%s (%q): %v", path, name, err)
		case aggregate.Type != "count" && read.Value == nil:
			f.refuse("%s (%q): type %s needs a mapping that picks its value: add one, such as mapping: root = this.amount", path, name, aggregate.Type)
		case aggregate.Type == "quantile" && !f.has(path+".quantile"):
			f.refuse("%s (%q): type quantile needs the rank to report: add it, such as quantile: 0.99", path, name)
		}
		if read.Value != nil {
			read.Value.Field = fmt.Sprintf("aggregates.%s.mapping", name)
		}
		if read.Check != nil {
			read.Check.Field = fmt.Sprintf("aggregates.%s.check", name)
		}
		c.Engine.Names = append(c.Engine.Names, name)
		c.Engine.Windows.Aggregates = append(c.Engine.Windows.Aggregates, aggregate)
		c.Read.Aggregates = append(c.Read.Aggregates, read)
	}
}

// parsePercentile returns a quantile, or zero for off.
func parsePercentile(text string) (float64, error) {
	if strings.EqualFold(text, off) {
		return 0, nil
	}
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil || !(number > 0 && number <= 100):
		return 0, errors.New("is not a percentile: write P99 as 99 or 0.99")
	case number == 1:
		return 0, errors.New("could be the first percentile or the hundredth: write 0.01 or 100")
	case number > 1:
		// Dividing by 100 would make 99.9 differ from 0.999 in the last bit.
		return strconv.ParseFloat(strconv.FormatFloat(number, 'f', -1, 64)+"e-2", 64)
	}
	return number, nil
}
