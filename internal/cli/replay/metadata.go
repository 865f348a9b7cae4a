package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/extract/eventfile"
	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/internal/sql"
)

const (
	metaPath, metaRow        = "path", "csv_row"
	metaTopic, metaPartition = "kafka_topic", "kafka_partition"
)

// wholeNumbers is the metadata that inputs give as numbers, and a CSV as text.
var wholeNumbers = []string{metaPartition, "kafka_offset", "kafka_lag", "kafka_timestamp_ms", "kafka_timestamp_unix", metaRow, extract.MetaLineNumber}

var (
	// Strings and comments are matched too, so that an @ within one is passed over.
	metadataLookup = regexp.MustCompile(`(?s)\b(?:root_)?meta(?:data)?\(\s*(?:key:\s*)?"([^"]+)"\s*\)|@"([^"]+)"|@\.?(\w+)|""".*?"""|"(?:[^"\\]|\\.)*"|#[^\n]*`)
	fallback       = regexp.MustCompile(`[^|]\|[^|]|\.(or|catch)\(|[=!]= *null`)
)

// metadataField is one piece of metadata that the mappings read.
type metadataField struct {
	name, field, readBy string
	// slots are the fields to try, in order.
	slots    []int
	isColumn bool
	// optional is set if every mapping that reads it has a fallback.
	optional, found bool
	// otherwise stands in where the field is missing.
	otherwise string
}

// messageBuilder makes from a file the messages that an input would.
type messageBuilder struct {
	path    string
	fields  []*metadataField
	paths   jsonscan.Paths
	scanner *jsonscan.Scanner
	// countsRows is set when a mapping reads @csv_row.
	countsRows bool
	// byLine is set when processors are to see each line as a message.
	byLine bool
	rows   int
}

func mappingsOf(settings *config.Config) []*config.Mapping {
	read := &settings.Read
	all := []*config.Mapping{read.Timestamp, read.Key, read.Source, read.Watermark, read.Arrival, read.ID, read.Offset, read.Partition, read.Filter, read.Table}
	if len(settings.Engine.Tables) > 1 && read.Table == nil {
		all = append(all, &config.Mapping{Field: "without --table NAME=FILE, the choice of a row's table", Text: "@" + metaTopic})
	}
	for _, aggregate := range read.Aggregates {
		all = append(all, aggregate.Value, aggregate.Check)
	}
	return slices.DeleteFunc(all, func(m *config.Mapping) bool { return m == nil })
}

// newMessageBuilder takes each name's value from the field that fields gives, and else from the field of that name.
func newMessageBuilder(mappings []*config.Mapping, query *sql.Query, topic string, fields map[string]string) *messageBuilder {
	m := &messageBuilder{}
	for _, mapping := range mappings {
		for _, match := range metadataLookup.FindAllStringSubmatch(mapping.Text, -1) {
			name := match[1] + match[2] + match[3]
			supplied := fields[name] == "" && (name == metaPath || name == metaRow || name == extract.MetaLineNumber)
			m.countsRows = m.countsRows || supplied && name == metaRow
			if name != "" && !supplied {
				m.add(&metadataField{name: name, field: cmp.Or(fields[name], name), readBy: mapping.Field, optional: fields[name] == "" && (mapping.Field == processorsField || fallback.MatchString(mapping.Text))})
			}
		}
	}
	if query != nil {
		m.addColumns(query, fields)
	}
	for _, n := range m.fields {
		if (n.name == metaTopic || n.name == "topic") && fields[n.name] == "" {
			n.otherwise = topic
		}
	}
	m.scanner = jsonscan.NewScanner(&m.paths)
	return m
}

// addColumns takes a METADATA column from a field that has the name of its key, the Kafka input's name for that, or its own name.
func (m *messageBuilder) addColumns(query *sql.Query, fields map[string]string) {
	for _, table := range query.Tables {
		for _, column := range table.Fields {
			key, kafkaName := column.Metadata, extract.KafkaMetadata[column.Metadata]
			given := cmp.Or(fields[key], fields[kafkaName])
			if key == "" || given == "" && (key == metaPath || key == extract.MetaLineNumber) {
				continue
			}
			n := &metadataField{name: key, field: cmp.Or(given, key), readBy: "column " + table.Name + "." + column.Name, optional: given == "", isColumn: true}
			if given == "" {
				m.add(n, cmp.Or(kafkaName, key), column.Name)
			} else {
				m.add(n)
			}
		}
	}
}

func (m *messageBuilder) add(n *metadataField, otherFields ...string) {
	if i := slices.IndexFunc(m.fields, func(other *metadataField) bool { return other.name == n.name }); i >= 0 {
		m.fields[i].optional = m.fields[i].optional && n.optional
		return
	}
	for _, field := range append([]string{n.field}, otherFields...) {
		n.slots = append(n.slots, m.paths.Add(strings.Split(strings.TrimPrefix(field, "this."), ".")...))
	}
	m.fields = append(m.fields, n)
}

// append gives a chunk as one message, unless its lines differ in their metadata.
func (m *messageBuilder) append(batch service.MessageBatch, chunk eventfile.Chunk) service.MessageBatch {
	if len(m.fields) == 0 && !m.countsRows && !m.byLine || chunk.Err != nil {
		return append(batch, m.message(chunk))
	}
	number := chunk.FirstLine - 1
	for line := range bytes.Lines(chunk.Text) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		message := m.message(eventfile.Chunk{Text: bytes.TrimRight(line, "\r\n"), FirstLine: number, Header: chunk.Header})
		if m.countsRows {
			message.MetaSetMut(metaRow, m.rows)
			m.rows++
		}
		isJSON := m.scanner.Scan(line) == nil
		for _, n := range m.fields {
			var value any
			for _, slot := range n.slots {
				if isJSON && value == nil {
					value = n.valueOf(line, m.scanner.Tokens[slot])
				}
			}
			if value == nil && n.otherwise != "" {
				value = n.otherwise
			}
			if value != nil {
				n.found = true
				message.MetaSetMut(n.name, value)
			}
		}
		batch = append(batch, message)
	}
	return batch
}

func (m *messageBuilder) message(chunk eventfile.Chunk) *service.Message {
	message := extract.ChunkMessage(chunk)
	message.MetaSetMut(metaPath, m.path)
	return message
}

func (n *metadataField) valueOf(line []byte, token jsonscan.Token) any {
	if token.Kind == jsonscan.Missing || token.Kind == jsonscan.Null {
		return nil
	}
	text := line[token.Start:token.End]
	isString := token.Kind == jsonscan.String || token.Kind == jsonscan.PlainString
	if isString {
		text = jsonscan.AppendUnquoted(nil, text)
	}
	if !isString || slices.Contains(wholeNumbers, n.name) {
		if whole, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return whole
		}
	}
	if isString {
		return string(text)
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // The scanner has checked it.
	return value
}

// noteSet takes as found the metadata that processors have set.
func (m *messageBuilder) noteSet(batch service.MessageBatch) {
	for _, n := range m.fields {
		n.found = n.found || slices.ContainsFunc(batch, func(message *service.Message) bool {
			_, isSet := message.MetaGetMut(n.name)
			return isSet
		})
	}
}

// missing tells of the metadata that no line has had: an error, unless the mapping has a fallback.
func (m *messageBuilder) missing() (notes []string, err error) {
	for _, n := range m.fields {
		if n.found {
			continue
		}
		problem := fmt.Sprintf("%s needs the metadata @%s, and no event has a field %q to take it from: name the field with --meta %s=FIELD", n.readBy, n.name, n.field, n.name)
		if !n.optional {
			return nil, errors.New(problem)
		}
		if n.readBy != processorsField && !n.isColumn {
			problem += ". The mapping's fallback is used"
		}
		notes = append(notes, problem+".")
	}
	return notes, nil
}
