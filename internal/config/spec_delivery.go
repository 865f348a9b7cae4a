package config

import "github.com/redpanda-data/benthos/v4/public/service"

// deliveryFields say where messages go, and what is kept meanwhile.
func (c Component) deliveryFields() []*service.ConfigField {
	return []*service.ConfigField{
		outputField(`
Where results go; when unset, down the pipeline. A result is retried until the output confirms it, and a slow output blocks the input. Any ´batching´ here needs a ´period´.`),
		section("late",
			c.windowOnly(textField("allowed_lateness", "0s", `How long after its end, in event time, a window still takes events. Each one gives a new result at once, with ´timing: correction´.`).Examples("10m", "30d")),
			outputField(`Where late events go; when unset, down the pipeline. ´drop: {}´ discards them. A processor with ´state´ needs it.`),
		).Description(c.choose("Events that arrive after their window has fired.", "Events that arrive behind their table's watermark.")),
		section("rejected",
			outputField(`Where rejected events go; when unset, down the pipeline. ´drop: {}´ discards them. A processor with ´state´ needs it.`),
		).Description("Events that cannot be read, come from the future, or pass a limit."),
		section("undeliverable",
			outputField(`
Takes, flagged with the error, a result or event that its own output will never take. The Kafka and PostgreSQL outputs know such errors. Any other output must have refused the message again and again, while it accepted others in between. When unset, the message is set aside and retried now and then, and holds up only later results of its key. Past 10,000 such messages or 64 MiB, the input is blocked.`),
		).Description("Messages that an output refuses while it is up.").Advanced(),
		c.emitField(), c.dedupeField(), c.stateField(), c.statusField(), c.limitsField(),
	}
}

func (c Component) emitField() *service.ConfigField {
	return section("emit",
		c.windowOnly(textField("early_every", off, `Gives running results for changed windows, with ´timing: early´, each time the watermark crosses a multiple of this.`).Examples("1m")),
		c.windowOnly(choiceField("mode", []string{"total", "delta"}, `
With ´delta´, a result covers only the events not yet reported, also when sessions merge. It suits correction tables, which insert on id and revision and ignore ´replaces´.`)),
		c.windowOnly(boolField("on_expiry", `Gives one last result, with ´timing: final´, when a window stops taking corrections. It needs ´late.allowed_lateness´.`)),
		c.windowOnly(textField("empty_for", "0s", `A key that falls silent gets empty windows for this long, in event time. Not for sessions.`).Examples("1h")),
		choiceField("archive", []string{"none", "lines"}, `With ´lines´, a message holds many results, one on each line, for outputs that take JSON lines.`),
		choiceField("on_shutdown", []string{"auto", "flush", "keep"}, `
What becomes of open windows at the end of input or a stop, which Benthos cannot tell apart. ´auto´ keeps them with ´state´, and flushes them without.`),
		textField("drain_timeout", defaultDrainTimeout, `⏱ At shutdown, how long an output may confirm nothing before delivery is given up. After a signal, Benthos's ´shutdown_timeout´ applies too.`),
	).Description("When results are emitted, and what they hold.").Advanced()
}

func (c Component) dedupeField() *service.ConfigField {
	return section("dedupe",
		mappingField("id_mapping", c.choose(
			`A repeated id is a duplicate until the first copy's windows expire.`,
			`An id that its table has had is a duplicate, for ´keep_for´.`,
		)+` Late events' ids are kept too. A null id is rejected.`).
			Examples("root = this.order_id"),
		textField("keep_for", "0s", c.choose(
			`How much longer an id is kept, in event time.`,
			`How far its table's watermark may pass an event's time before its id is dropped. ´id_mapping´ needs it.`,
		)).Examples("35d"),
		mappingField("offset_mapping", `
The event's position in its partition. A position already seen is a duplicate, so redelivery counts once. Positions may come out of order or have holes. It needs ´partition_mapping´, and is not for ´state.kafka´, which tracks offsets itself.`).
			Examples("root = @kafka_offset"),
		mappingField("partition_mapping", `The partition or file in which ´offset_mapping´ counts.`).Examples("root = @kafka_partition"),
	).Description("Counts an event once, however often it arrives.").Advanced()
}

func (c Component) stateField() *service.ConfigField {
	return section("state",
		textField("directory", "", `A directory for this component alone. Changes are synced to it before a message is acknowledged, and before their results leave.`).
			Examples("/var/lib/tidemark/revenue"),
		section("kafka",
			textField("topic", "", `A compacted topic that holds the state. It needs ´watermark.partitions_from´, and ´repartition_topic´`+c.choose(` or else one input topic and ´watermark.scope: source´.`, `.`)).
				Examples("revenue-state"),
			textField("repartition_topic", "", `A topic through which events go by key, with their watermarks, so that any number of processes give one process's results. Both topics are made if missing.`).
				Examples("revenue-by-key"),
		).Description("State that follows partitions between processes.").Advanced(),
	).Description(prose(`
Where open windows outlive the process. Without it, a crash loses them, and a stop splits each into two partial results under one id. A processor with state needs ´output´, ´late.output´ and ´rejected.output´.`))
}

func (c Component) statusField() *service.ConfigField {
	return section("status",
		textField("address", off, `The host and port that serve the page at ´/´ and its data at ´/status.json´. It has no access control.`).Examples("127.0.0.1:4196"),
		c.windowOnly(boolField("show_values", `Also serves the running values of one key's open windows at ´/windows.json?key=JSON´, and a search box on the page. Anyone who can reach the address can then read them.`)),
	).Description("A page that shows the watermark, the sources, and what holds windows open.").Advanced()
}

func (c Component) limitsField() *service.ConfigField {
	return section("limits",
		intField("max_open_windows", 10_000_000, `The most windows held at once, over all keys. Windows that overlap count by the slices of time that they share: an hour that slides by the minute is kept as a slice for each minute.`),
		intField("max_sources", 1_000_000, `The most sources, and the most partitions for ´dedupe.offset_mapping´.`),
		intField("max_values", 1_000_000, `The most values that one ´distinct_count´, ´top´ or ´collect´ holds in one window, or in one slice of windows that overlap.`),
		textField("max_state_bytes", off, `The most memory for windows, their values, ids and sources together. It is counted from the contents alone, so the same events are rejected across restarts. Stored state is restored whatever its size. With ´state.kafka´, each partition has this much.`).Examples("512MiB"),
		intField("max_event_bytes", 16<<20, `The size of the largest event: 16 MiB by default, and at most 64 MiB.`),
	).Description("Bounds on memory. An event that would pass one is rejected.").Advanced()
}
