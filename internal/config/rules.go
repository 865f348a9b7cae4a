package config

import (
	"slices"
	"strings"
	"time"
)

// A rule is a problem that a config has when broken is true.
type rule struct {
	broken  bool
	problem string
}

// refuseMisplaced says where fields go that system_window, or a slip, puts at the top level.
func (f *fields) refuseMisplaced() {
	for _, field := range []struct{ name, fix string }{
		{"size", "move it to window.size"},
		{"slide", "move it to window.slide, and set window.type: sliding"},
		{"offset", "move it to window.offset"},
		{"gap", "move it to window.gap, and set window.type: session"},
		{"max_out_of_orderness", "move it to watermark.max_out_of_orderness"},
		{"allowed_lateness", "use watermark.max_out_of_orderness to wait that long before the result, as system_window does, " +
			"or late.allowed_lateness to correct the result afterwards"},
	} {
		if f.has(field.name) {
			f.refuse("%s is not a top-level field of event_window: %s", field.name, field.fix)
		}
	}
}

// checkCombinations refuses what is missing, and what would have no effect.
func (f *fields) checkCombinations(c *Config, mounting Mounting) {
	if err := c.Engine.Windows.Validate(); err != nil {
		f.problems = append(f.problems, strings.Split(err.Error(), "\n")...)
	}
	rules := slices.Concat(dedupeRules(c), f.deliveryRules(c, mounting))
	rules = append(rules, rule{c.ShowValues && c.StatusAddress == "", "status.show_values needs status.address, where the values are served: set it, such as 127.0.0.1:4196"})
	if c.Engine.ProcessingTime {
		rules = append(rules, f.processingTimeRules(c)...)
	} else {
		rules = slices.Concat(f.eventTimeRules(c), idleRules(c), sourceRules(c), rules)
	}
	f.check(rules)
}

func (f *fields) check(rules []rule) {
	for _, rule := range rules {
		if rule.broken {
			f.problems = append(f.problems, rule.problem)
		}
	}
}

func (f *fields) processingTimeRules(c *Config) []rule {
	unused := func(field string, set bool) rule {
		return rule{set, field + " means nothing with time: processing, where the clock is every event's time and the watermark: remove it, or set time: event"}
	}
	policy := c.Engine.Watermark
	return []rule{
		unused("timestamp_mapping", c.Read.Timestamp != nil),
		unused("timestamp_format", c.Read.TimestampFormat != autoFormat),
		unused("timestamp_timezone", f.text("timestamp_timezone") != ""),
		unused("watermark.max_out_of_orderness", f.text("watermark.max_out_of_orderness") != ""),
		unused("watermark.adaptive_percentile", policy.AdaptiveQuantile != 0),
		unused("watermark.mapping", c.Read.Watermark != nil),
		unused("watermark.source_mapping", c.Read.Source != nil),
		unused("watermark.partitions_from", c.PartitionsFrom != ""),
		unused("watermark.expected_sources", policy.ExpectedSources != 1),
		unused("watermark.scope", c.Engine.PerSource),
		unused("watermark.forget_after", c.Engine.ForgetAfter != 0),
		unused("watermark.idle_timeout", policy.IdleTimeout != 0),
		unused("watermark.advance_when_idle", policy.AdvanceWhenIdle),
		unused("watermark.max_future_skew", f.text("watermark.max_future_skew") != defaultFutureSkew),
		unused("watermark.max_jump", policy.MaxJump != 0),
		unused("late.allowed_lateness", c.Engine.Windows.AllowedLateness != 0),
		unused("emit.on_expiry", c.Engine.Windows.OnExpiry),
	}
}

func (f *fields) eventTimeRules(c *Config) []rule {
	policy, windows := c.Engine.Watermark, c.Engine.Windows
	hasDelay := f.text("watermark.max_out_of_orderness") != ""
	adaptive := policy.AdaptiveQuantile != 0
	readsOnlyEpochs := slices.Contains(epochFormats, c.Read.TimestampFormat) && c.Read.Arrival == nil && c.Read.Watermark == nil
	return []rule{
		{
			c.Read.Timestamp == nil,
			"timestamp_mapping is required: say when an event happened, such as root = this.created_at, or set time: processing to use the clock",
		},
		{
			readsOnlyEpochs && f.text("timestamp_timezone") != "" && c.Read.TimestampZone != time.UTC,
			"timestamp_timezone means nothing for epoch numbers, which have no zone: remove it, or set window.timezone for windows that follow a local clock",
		},
		{
			!hasDelay && c.Read.Watermark == nil,
			"watermark.max_out_of_orderness is required: set it to how long a window waits for events that arrive out of order, such as 30s, or 0s if they come in order",
		},
		{
			adaptive && c.Read.Watermark != nil,
			"watermark.adaptive_percentile cannot be combined with watermark.mapping, where the source states its own watermark: remove one of them",
		},
		{
			adaptive && hasDelay && policy.Delay == 0,
			"watermark.adaptive_percentile means nothing when watermark.max_out_of_orderness is 0, since it only shortens that delay: raise the delay, or remove the percentile",
		},
		{
			windows.OnExpiry && windows.AllowedLateness == 0,
			"emit.on_expiry means nothing without late.allowed_lateness, since the on-time result is then the last: set the lateness, or remove it",
		},
	}
}

func idleRules(c *Config) []rule {
	return []rule{{
		c.Engine.Watermark.AdvanceWhenIdle && c.Engine.Watermark.IdleTimeout == 0,
		"watermark.advance_when_idle needs watermark.idle_timeout, which says when a source is idle: set it, such as 30s",
	}}
}

func sourceRules(c *Config) []rule {
	mapped, partitioned, perSource := c.Read.Source != nil, c.PartitionsFrom != "", c.Engine.PerSource
	expected, forgetAfter := c.Engine.Watermark.ExpectedSources, c.Engine.ForgetAfter
	return []rule{
		{
			mapped && partitioned,
			"watermark.source_mapping and watermark.partitions_from both name the sources: remove one of them",
		},
		{
			perSource && !mapped && !partitioned,
			"watermark.scope: source needs sources: set watermark.source_mapping, such as root = this.device, or watermark.partitions_from",
		},
		{
			expected > 1 && partitioned,
			"watermark.expected_sources means nothing with watermark.partitions_from, which waits for every assigned partition: remove it",
		},
		{
			expected > 1 && !partitioned && perSource,
			"watermark.expected_sources means nothing with watermark.scope: source, where no source waits for another: remove it",
		},
		{
			expected > 1 && !partitioned && !perSource && !mapped,
			"watermark.expected_sources is over 1, but all events have one source, so no window would close: set watermark.source_mapping, or remove it",
		},
		{
			expected > c.Engine.MaxSources,
			"watermark.expected_sources is over limits.max_sources, so no window would close: raise the limit",
		},
		{
			forgetAfter != 0 && partitioned,
			"watermark.forget_after cannot be combined with watermark.partitions_from, where a source lasts as long as its assignment: remove it",
		},
		{
			forgetAfter != 0 && !partitioned && !perSource,
			"watermark.forget_after means nothing without watermark.scope: source: set that, or use watermark.idle_timeout to stop waiting for a silent source",
		},
		{
			forgetAfter != 0 && forgetAfter < c.Engine.Watermark.IdleTimeout,
			"watermark.idle_timeout is over watermark.forget_after, so a source would be forgotten before it is idle: shorten it, or remove it",
		},
	}
}

func dedupeRules(c *Config) []rule {
	offsets, partitions := c.Read.Offset != nil, c.Read.Partition != nil
	return []rule{
		{
			c.Engine.KeepIDsFor != 0 && c.Read.ID == nil,
			"dedupe.keep_for means nothing without dedupe.id_mapping: set that, such as root = this.id, or remove it",
		},
		{
			offsets && !partitions,
			"dedupe.offset_mapping needs dedupe.partition_mapping, which says what the offset counts in: set it, such as root = @kafka_partition or root = @path",
		},
		{
			partitions && !offsets,
			"dedupe.partition_mapping needs dedupe.offset_mapping: set it, such as root = @kafka_offset",
		},
		{
			offsets && c.StateTopic != "",
			"dedupe.offset_mapping means nothing with state.kafka, which stores offsets with the windows: remove it and dedupe.partition_mapping",
		},
	}
}

func (f *fields) deliveryRules(c *Config, mounting Mounting) []rule {
	inline := mounting == Processor && !c.HasOutput
	storing := mounting == Processor && c.HasState()
	orAsBuffer := "or mount " + string(c.Component()) + " as the buffer"
	onShutdown := strings.ToLower(f.text("emit.on_shutdown"))
	return []rule{
		{
			c.StateDirectory != "" && c.StateTopic != "",
			"state.directory and state.kafka are two places for the same state: remove one of them",
		},
		{
			c.StateTopic != "" && c.PartitionsFrom == "",
			"state.kafka needs watermark.partitions_from, since state follows partitions: set it to the label of the Kafka input",
		},
		{
			c.StateTopic != "" && c.RepartitionTopic == "" && c.Query == nil && !c.Engine.PerSource,
			"state.kafka needs watermark.scope: source, so that each partition owns its windows, or state.kafka.repartition_topic, so that each key has one owner: set one of them, or use state.directory",
		},
		{
			c.StateTopic != "" && c.RepartitionTopic == "" && c.Query != nil,
			"state.kafka needs state.kafka.repartition_topic for a query, so that each key has one owner: set it, or use state.directory",
		},
		{
			c.RepartitionTopic != "" && c.StateTopic == "",
			"state.kafka.repartition_topic needs state.kafka.topic, where its readers keep their state: set it",
		},
		{
			c.RepartitionTopic != "" && c.RepartitionTopic == c.StateTopic,
			"state.kafka.repartition_topic is the same as state.kafka.topic: give each a topic of its own",
		},
		{
			c.RepartitionTopic != "" && c.Engine.PerSource,
			"watermark.scope: source cannot be combined with state.kafka.repartition_topic, which gives totals over all partitions: remove the scope",
		},
		{
			storing && !c.HasOutput,
			"a processor with state needs output, since only that confirms delivery: set it, " + orAsBuffer,
		},
		{
			storing && !c.HasLateOutput,
			"a processor with state needs late.output, since only that confirms delivery: set it (drop: {} discards), " + orAsBuffer,
		},
		{
			storing && !c.HasRejectedOutput,
			"a processor with state needs rejected.output, since only that confirms delivery: set it (drop: {} discards), " + orAsBuffer,
		},
		{
			onShutdown == "keep" && !c.HasState(),
			"emit.on_shutdown: keep would lose the open windows, since there is no state: set state.directory, or remove it",
		},
		{
			onShutdown == "flush" && inline && !c.HasState(),
			"emit.on_shutdown: flush needs output, since a processor sends nothing down the pipeline at shutdown: set it, or end the input with a flush signal",
		},
		{
			inline && !c.HasLateOutput && !c.HasRejectedOutput && c.HasUndeliverableOutput,
			"undeliverable.output means nothing for a processor with no other output of its own, since it never learns of a refusal: set output, or remove it",
		},
		{
			c.DrainTimeout == 0,
			"emit.drain_timeout is zero, which leaves no time to deliver the last results: raise it, such as to 1m",
		},
		{
			inline && !c.HasLateOutput && !c.HasRejectedOutput && f.text("emit.drain_timeout") != defaultDrainTimeout,
			"emit.drain_timeout means nothing for a processor with no output of its own: set output, or remove it",
		},
	}
}
