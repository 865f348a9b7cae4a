package extract

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/internal/sql"
)

// KafkaMetadata gives the Kafka input's name for each of Flink's METADATA keys.
var KafkaMetadata = map[string]string{
	"timestamp": "kafka_timestamp_ms", "partition": "kafka_partition", "offset": "kafka_offset", "topic": "kafka_topic",
}

// queryPlan is the part of a plan that reads a query's rows.
type queryPlan struct {
	tables []tablePlan
	zone   *time.Location
	// chooser names a message's table, or with byTopic its topic. It is nil if there is no choice.
	chooser *mapping
	byTopic bool
	// indexes has each name that the chooser may give, and choices lists them for an error.
	indexes map[string]int
	choices string
	// newPrefix is nil if all operators are left to the engine.
	newPrefix func(table int) *operator.Prefix
}

// unread stands in queryPlan.indexes for a table that the query declares and does not read.
const unread = -1

type tablePlan struct {
	*sql.Table
	columns []columnPlan
	// fields has a bit, as in fieldUse, for each field that its columns read.
	fields uint64
}

type columnPlan struct {
	*mapping
	// kafka is tried first for a METADATA column that Kafka has.
	kafka *mapping
}

func (p *plan) planQuery(cfg *config.Config, recognise func(string) lookup) *queryPlan {
	q := &queryPlan{zone: cfg.Query.Zone, indexes: map[string]int{}}
	if cfg.RepartitionTopic == "" { // Otherwise the rows are sent on as they are.
		q.newPrefix = cfg.NewPrefix
	}
	metadata := func(field, name string) *mapping {
		return p.add(&config.Mapping{Field: field, Text: "@" + name}, lookup{way: byMetadata, name: name})
	}
	if m := cfg.Read.Table; m != nil {
		q.chooser = p.add(m, recognise(m.Text))
	} else if len(cfg.Query.Tables) > 1 {
		q.chooser, q.byTopic = metadata("the Kafka topic", "kafka_topic"), true
	}
	for _, name := range cfg.Query.Declared {
		q.indexes[name] = unread
	}
	var choices []string
	for i := range cfg.Query.Tables {
		table := tablePlan{Table: &cfg.Query.Tables[i]}
		for _, field := range table.Fields {
			var column columnPlan
			name := "column " + table.Name + "." + field.Name
			if field.Metadata == "" {
				column.mapping = p.add(&config.Mapping{Field: name, Text: field.Name}, lookup{way: byPath, path: []string{field.Name}})
				table.fields |= 1 << slices.Index(p.fields, column.fields[0])
			} else {
				column.mapping = metadata(name, field.Metadata)
			}
			column.column = new(sqlColumn(field))
			if kafkaName := KafkaMetadata[field.Metadata]; kafkaName != "" {
				column.kafka = metadata(name, kafkaName)
			}
			table.columns = append(table.columns, column)
		}
		names := []string{table.Name}
		if q.byTopic {
			names = cfg.Engine.Tables[i].Topics
		}
		for _, name := range names {
			q.indexes[name] = i
		}
		q.tables, choices = append(q.tables, table), append(choices, names...)
	}
	q.choices = strings.Join(choices, ", ")
	// A query that reads no column, such as a count by arrival, must still refuse what is not JSON.
	p.readsContent = true
	return q
}

// rowReader is one read task's means to make a table's rows.
type rowReader struct {
	*tablePlan
	readers  []*expr.Reader
	computed []expr.Eval
	// plain has the first of the columns.
	plain []plainColumn
	// prefix may be nil.
	prefix *operator.Prefix
}

func newRowReaders(q *queryPlan) (all []rowReader) {
	if q == nil {
		return nil
	}
	for i := range q.tables {
		r := rowReader{tablePlan: &q.tables[i]}
		for _, field := range r.Fields {
			r.readers = append(r.readers, expr.NewReader(field.Type, q.zone))
		}
		for _, column := range r.Computed {
			r.computed = append(r.computed, column.Value.Compile())
		}
		if q.newPrefix != nil {
			r.prefix = q.newPrefix(i)
		}
		all = append(all, r)
	}
	return all
}

// readRow finds the open document's table, and fills its columns and its time.
func (t *readTask) readRow(e *engine.Event) (err error) {
	table, err := t.chooseTable()
	if err != nil || table == unread {
		e.Unread = table == unread
		return err
	}
	e.Table = table
	r := &t.rows[e.Table]
	if err := t.checkObject(r.Name); err != nil {
		return err
	}
	first, end := len(t.columns), len(t.columns)+len(r.readers)+len(r.computed)
	t.columns = slices.Grow(t.columns, end-first)[:end]
	e.Columns = t.columns[first:end:end]
	read := 0
	if t.doc.scanned {
		read = r.readPlainColumns(t.doc.text, e.Columns)
	}
	for i := read; i < len(r.readers); i++ {
		e.Columns[i], err = t.readColumn(&r.columns[i], r.readers[i])
		if err != nil {
			return err
		}
		t.notePlainColumn(r, i)
	}
	for i, compute := range r.computed {
		computed, err := compute(e.Columns)
		if err != nil {
			return fmt.Errorf("column %s.%s: %w", r.Name, r.Computed[i].Name, err)
		}
		e.Columns[len(r.readers)+i] = computed.Clone() // It borrows from the expression, until the next row.
	}
	if r.TimeColumn < 0 {
		return nil
	}
	at := e.Columns[r.TimeColumn]
	if at.IsNull() {
		return fmt.Errorf("column %s.%s is missing or null, and is the row's event time%s", r.Name, r.TimeName(), t.fieldsPresent())
	}
	e.Time = at.Int()
	return nil
}

func (t *readTask) chooseTable() (int, error) {
	q := t.plan.query
	if q.chooser == nil {
		return 0, nil
	}
	var name value
	if err := t.evaluate(q.chooser, &name); err != nil {
		return 0, err
	}
	index, found := q.indexes[string(name.content())]
	switch {
	case found:
		return index, nil
	case !q.byTopic:
		return 0, badValue(q.chooser, &name, fmt.Errorf("the query reads no such table, only %s", q.choices))
	case name.isEmpty():
		return 0, fmt.Errorf("the message has no @kafka_topic to tell its table by: set table_mapping to give one of %s", q.choices)
	}
	return 0, badValue(q.chooser, &name, fmt.Errorf("the query's tables read only %s: give a table that 'topic' option, or set table_mapping", q.choices))
}

// checkObject refuses a document in which every column would be null without a word.
func (t *readTask) checkObject(table string) error {
	if t.doc.notJSON != nil {
		return t.unreadable(&mapping{field: "table " + table})
	}
	_, isObject := t.doc.tree.(map[string]any)
	if isObject || !t.doc.structured && t.scanner.Tokens[t.plan.whole].Kind == jsonscan.Object {
		return nil
	}
	return fmt.Errorf("table %s: a row must be a JSON object%s", table, t.fieldsPresent())
}

func (t *readTask) readColumn(c *columnPlan, reader *expr.Reader) (expr.Value, error) {
	if c.way == byPath && !t.doc.structured {
		token := &t.scanner.Tokens[c.slot]
		if token.Kind == jsonscan.Missing {
			t.watch(c.mapping, &value{})
			return expr.Value{}, nil
		}
		t.watch(c.mapping, &value{kind: isString})
		if token.Kind >= jsonscan.String {
			if err := t.checkText(c.mapping); err != nil {
				return expr.Value{}, err
			}
		}
		text := t.doc.text[token.Start:token.End]
		read, err := reader.JSON(text)
		if err != nil {
			return read, badColumn(c.mapping, new(t.arena.valueOfJSON(text, token.Kind)), err)
		}
		return read, nil
	}

	var v value
	if c.kafka != nil {
		v = t.metadata[c.kafka.slot]
	}
	fromKafka := v.kind != isNull
	if !fromKafka {
		if err := t.evaluate(c.mapping, &v); err != nil {
			return expr.Value{}, err
		}
	}
	t.watch(c.mapping, &v)
	read, err := t.convert(&v, reader, fromKafka && c.name == "timestamp")
	if err != nil {
		return read, badColumn(c.mapping, &v, err)
	}
	return read, nil
}

// convert reads a value that came from metadata or from a structured message.
func (t *readTask) convert(v *value, reader *expr.Reader, isMillis bool) (expr.Value, error) {
	switch {
	case v.kind == isNull:
		return expr.Value{}, nil
	case isMillis:
		millis, err := strconv.ParseInt(string(v.content()), 10, 64)
		if err != nil || millis < 0 || millis > math.MaxInt64/int64(time.Millisecond) {
			return expr.Value{}, fmt.Errorf("%s is not a time in milliseconds, from 1970 to 2262", v.String())
		}
		return reader.Instant(millis * int64(time.Millisecond)), nil
	case v.kind == isTree:
		text, err := json.Marshal(v.native)
		if err != nil {
			return expr.Value{}, err
		}
		return reader.JSON(text)
	case v.kind == isString || v.kind == isTime:
		return reader.Text(v.text)
	}
	return reader.JSON(v.text)
}
