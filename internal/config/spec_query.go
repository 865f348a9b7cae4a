package config

import "github.com/redpanda-data/benthos/v4/public/service"

func querySpec(mounting Mounting) *service.ConfigSpec {
	return service.NewConfigSpec().
		Beta().
		Categories("Windowing").
		Summary("Runs a Flink SQL query on events, by event time: windows, rankings, running totals and joins.").
		Description(prose(queryOverview)).
		Footnotes(prose(queryMessages)).
		Fields(queryFields()...).
		Fields(unarchiveField(), EventSQL.watermarkField()).
		Fields(EventSQL.deliveryFields()...).
		LintRule(lintRule(EventSQL, mounting)).
		Example("Attribution", "Each order with its customer's last click of the two hours before it.", queryExamples[mounting])
}

func queryFields() []*service.ConfigField {
	return []*service.ConfigField{
		linted("query", service.NewStringField("query")).Optional().Description(prose(`
The script: ´SET´, ´CREATE TABLE´ and ´CREATE VIEW´ statements, then one ´SELECT´ or ´INSERT INTO … SELECT´. A table's ´WITH´ options do not choose the input.`)).
			Examples("CREATE TABLE clicks (page STRING); SELECT UPPER(page) AS page FROM clicks;"),
		textField("query_file", "", `A file that holds the script, in place of ´query´.`).Examples("attribution.sql"),
		mappingField("table_mapping", `
Names the table that a message belongs to. When unset, that is the only table that the query reads, or else the one whose ´'topic'´ option, or name, is the message's ´@kafka_topic´. A message of no table is rejected.`).
			Examples("root = @table", "root = this.type"),
	}
}

const queryOverview = `
It is a buffer and a processor, like ´event_window´, and shares its state, delivery, signals, metrics and status page.

Each table has its own watermark. A row is late if its time is before its own table's watermark, so the results do not depend on how the tables interleave. A row, once emitted, never changes.
`

const queryMessages = `
### Rows

A result is a JSON object of the selected columns, in order. A row that fails after its event was counted, such as by a division by zero in a window's total, goes to ´rejected.output´ as JSON.

| Metadata | Meaning |
|---|---|
| ´event_window_kind´ | ´result´, ´late´ or ´rejected´. |
| ´event_window_watermark´ | The lowest of the tables' watermarks when the row was emitted. |
| ´event_window_id´ | Unique to the row, and the same when delivery repeats it. |
| ´event_window_complete_until´ | No later row from the same ´event_window_source´ has an earlier time attribute. Absent unless the query has state and selects exactly one. |
| ´event_window_source´ | The partition of ´state.kafka.repartition_topic´, and otherwise absent. |
| ´event_window_timing´ | ´flush´ on a row that a flush emitted before its time, and otherwise absent. |

A flush emits all that the end of time would, and empties the operators. It keeps the watermarks, positions and ids.
`

var queryExamples = map[Mounting]string{
	Buffer: `
buffer:
  event_sql:
    query: |
      CREATE TABLE clicks (customer STRING, campaign STRING, ts TIMESTAMP(3),
        WATERMARK FOR ts AS ts - INTERVAL '30' SECOND, PRIMARY KEY (customer) NOT ENFORCED);
      CREATE TABLE orders (id BIGINT, customer STRING, amount DECIMAL(10, 2), ts TIMESTAMP(3),
        WATERMARK FOR ts AS ts - INTERVAL '30' SECOND);

      SELECT o.id, o.amount, COALESCE(c.campaign, 'direct') AS campaign
      FROM orders AS o LEFT JOIN clicks FOR SYSTEM_TIME AS OF o.ts AS c
        ON o.customer = c.customer AND c.ts >= o.ts - INTERVAL '2' HOUR;
    table_mapping: root = this.type
    state: { directory: state/attribution }
`,
	Processor: `
input:
  stdin: {}
  processors:
    - event_sql:
        query: |
          CREATE TABLE clicks (customer STRING, campaign STRING, ts TIMESTAMP(3),
            WATERMARK FOR ts AS ts - INTERVAL '30' SECOND, PRIMARY KEY (customer) NOT ENFORCED);
          CREATE TABLE orders (id BIGINT, customer STRING, ts TIMESTAMP(3),
            WATERMARK FOR ts AS ts - INTERVAL '30' SECOND);

          SELECT o.id, c.campaign
          FROM orders AS o JOIN clicks FOR SYSTEM_TIME AS OF o.ts AS c
            ON o.customer = c.customer AND c.ts >= o.ts - INTERVAL '2' HOUR;
        table_mapping: root = this.type
        output: { stdout: {} }
`,
}
