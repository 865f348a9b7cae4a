package config

import (
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/windowing"
)

// Fields that most configs need have no default, so that `create` fills them with their first example.

var windowKinds = []string{
	string(windowing.Tumbling), string(windowing.Sliding), string(windowing.Cumulative), string(windowing.Session),
}

func eventFields() []*service.ConfigField {
	return []*service.ConfigField{
		choiceField("time", []string{"event", "processing"}, `
Which time places an event in a window: its own stamp, or with ´processing´ ⏱ the clock, which is then the watermark too. For ingestion time, keep ´event´ and read a stamp such as ´@kafka_timestamp_ms´.`).Advanced(),
		service.NewBloblangField("timestamp_mapping").Optional().
			Description("When the event happened. Required for event time. An event whose time cannot be read is rejected.").
			Examples("root = this.created_at", "root = @kafka_timestamp_ms"),
		textField("timestamp_format", autoFormat, `
´auto´, ´unix´, ´unix_ms´, ´unix_us´, ´unix_ns´, ´windows_filetime´, ´dotnet_ticks´, ´spreadsheet_days´, or a strftime pattern. ´auto´ takes what has one reading: ISO 8601 and SQL spellings, RFC 1123, the common log format, and epoch numbers or numeric strings, whose size tells their unit. It refuses ´03/04/2026´ and ´20260304´.`).
			Examples("unix_ms", "%d/%m/%Y %H:%M"),
		textField("timestamp_timezone", "", `
The zone of stamps that name none. A local time that happens twice is its first occurrence. When this is unset such stamps are UTC, unless ´window.timezone´ names another zone: then they are rejected as ambiguous.`).
			Examples("America/New_York", "UTC").Advanced(),
		mappingField("filter", `
Keeps only the events for which this is true. One that fails it still moves the watermark, as under SQL's ´WHERE´, but joins no window and needs no key, value or id. It is counted as ´filtered´.`).
			Examples(`this.status == "paid"`),
		mappingField("key_mapping", `
Gives each key its own windows. A key is any JSON value and keeps its type: ´1´ is ´1.0´ but not ´"1"´. Null is a key too.`).
			Examples("root = this.region", "root = [this.region, this.product]"),
		unarchiveField(),
	}
}

func unarchiveField() *service.ConfigField {
	return choiceField("unarchive", []string{"none", "lines"}, `
With ´lines´, each line of a message is an event, with its own ´@line_number´. Pair it with the ´event_file´ or ´line_chunks´ scanner, which put many events in a message and are much faster for it.`)
}

func windowField() *service.ConfigField {
	return service.NewObjectField("window",
		choiceField("type", windowKinds, `
´tumbling´ windows of one ´size´ follow each other. ´sliding´ windows of one ´size´ start every ´slide´. ´cumulative´ windows share a start and grow by ´step´ up to ´size´. A ´session´ lasts until its key has been silent for ´gap´.`),
		linted("size", service.NewStringField("size")).Optional().
			Description("The length of a window: a duration, or whole months such as `3mo`. Required except for sessions.").
			Examples("5m", "1d", "1w", "1mo"),
		textField("slide", "", `The distance between the starts of sliding windows, at most ´size´. It takes ´mo´ too.`).Examples("1m", "1d"),
		textField("step", "", `The distance between the ends of cumulative windows. It must divide ´size´, and takes ´mo´ too.`).Examples("1h").Advanced(),
		textField("gap", "", `The silence that ends a session. A session runs from its first event to one gap after its last, and events exactly one gap apart belong together.`).Examples("30m"),
		textField("split_every", "", `Cuts sessions where tumbling windows of this size end, so that a key that is never silent still gets results.`).Examples("1d").Advanced(),
		textField("offset", "0s", `Shifts the grid of windows, which starts at the Unix epoch, or on a Monday for weeks. It may be negative.`).Examples("6h", "-1d").Advanced(),
		textField("timezone", "UTC", `
The IANA zone whose clock the windows follow, and in which results give their times. A day lasts 23, 24 or 25 hours and starts at its first instant; a repeated hour is two hourly windows. The zone database is built in.`).
			Examples("Europe/Berlin"),
	).Description("Which windows an event joins.").LintRule(fieldLintRule("window"))
}

func (c Component) watermarkField() *service.ConfigField {
	return section("watermark",
		c.windowOnly(linted("max_out_of_orderness", service.NewStringField("max_out_of_orderness")).Optional().Description(prose(`
The delay: how far a source's watermark trails the highest time seen there. A longer one counts more stragglers and gives results later. Required for event time, unless ´mapping´ is set.`)).
			Examples("30s", "72h", "0s")),
		c.windowOnly(textField("adaptive_percentile", off, `
Uses this percentile of recent lateness as the delay, never more than ´max_out_of_orderness´. ´99´ and ´0.99´ are the same. It moves by event count, so replays agree.`).
			Examples("99", "0.999").Advanced()),
		c.windowOnly(mappingField("mapping", `
Lets an event state its source's watermark, under the same guards as a stamp; null leaves it. If ´max_out_of_orderness´ is set too, the higher watermark holds.`).
			Examples("root = this.complete_until").Advanced()),
		mappingField("source_mapping", `
Names the partition, file or device that an event came from. Each source has its own progress, so a fast one does not make a slow one late. When unset, there is one source.`).
			Examples("root = @kafka_partition", "root = this.device"),
		textField("partitions_from", "", `The label of Tidemark's Kafka input. Its assigned partitions are then the sources, in place of ´source_mapping´.`).
			Examples("orders").Advanced(),
		intField("expected_sources", 1, `There is no watermark until this many sources have spoken, or ´idle_timeout´ has passed. It needs ´source_mapping´ and global scope.`),
		c.windowOnly(choiceField("scope", []string{"global", "source"}, `
With ´global´ there is one watermark: the lowest among sources that are not idle. With ´source´, each source has its own watermark and windows, and results carry ´source´; one that goes idle is flushed, or with ´advance_when_idle´ moves on alone.`).Advanced()),
		c.windowOnly(textField("forget_after", off, `
⏱ With ´scope: source´, flushes and drops a source that is silent for this long. What a new source sends from before the end of a forgotten window is late.`).
			Examples("7d").Advanced()),
		textField("idle_timeout", off, `
⏱ A source that is silent for this long, or never heard, stops holding the others back. Time in which a slow output blocks the input does not count.`+c.choose("", `
An idle table's watermark moves up with the others', so an outer join may then report a row as unmatched, and its partner comes out as late.`)).
			Examples("30s"),
		boolField("advance_when_idle", `
⏱ Once every source is idle, the watermark moves on by the time since the last event, so that the last windows close. It needs ´idle_timeout´.`),
		textField("max_future_skew", defaultFutureSkew, `
⏱ An event stamped further ahead of its arrival than this is rejected. One less far ahead is counted, and moves the watermark as if stamped on arrival. ´off´ trusts every stamp.`).
			Examples("5m", off).Advanced(),
		mappingField("arrival_mapping", `
When the event arrived, read as ´auto´, in place of the clock. With it ´max_future_skew´ gives the same answer in a replay, and ´connect tune´ can measure waiting times.`).
			Examples("root = @kafka_timestamp_ms").Advanced(),
		textField("max_jump", off, `
An event this far ahead of its source is counted but moves nothing, until ten come in a row. A source's first stamp waits for a second within this distance.`).
			Examples("1h").Advanced(),
	).Description(c.choose(
		"How far event time has come, which decides when windows fire. It never goes back.",
		"How far event time has come in each table. The delay is in the table's `WATERMARK` clause.",
	))
}

func aggregatesField() *service.ConfigField {
	return service.NewObjectListField("aggregates",
		service.NewStringField("name").Description("The field of the result that holds the value.").Examples("revenue"),
		service.NewStringEnumField("type", windowing.AggregateTypes()...).LintRule("").Description(prose(`
´sum´ is an exact decimal. ´variance´ and ´stddev´ are of a sample, and null for fewer than two values. ´first´ and ´last´ go by event time, then arrival. ´approx_distinct_count´ and ´quantile´ are sketches of bounded size. ´top´ is a list of ´{value, count}´, with ties ordered by value. ´collect´ is a list in event-time order.`)),
		mappingField("mapping", `
The value to aggregate, which every type but ´count´ needs. Null, a missing field and the empty string are skipped. Where a number is needed, a numeric string is one, and anything else rejects the whole event.`).
			Examples("root = this.amount"),
		mappingField("check", `Only events for which this is true reach the aggregate.`).Examples(`this.status == "paid"`),
		service.NewAnyField("quantile").Optional().Description("The rank that a `quantile` reports, from 0 to 1. The answer is within 1% of the true value.").Examples(0.99),
		service.NewAnyField("k").Optional().Description("How many values a `top` reports.").Examples(10),
	).
		Description("What each window computes. An aggregate of no values is null, and a count 0.").
		LintRule(fieldLintRule("aggregates")).
		Default([]any{map[string]any{"name": "count", "type": "count"}})
}
