package extract

import (
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/extract/blobl"
)

// way is how a mapping gets its value.
type way uint8

const (
	byBloblang way = iota
	// byExpression is compiled, and leaves to Bloblang only the events that surprise it.
	byExpression
	byPath
	byMetadata
	// byMetadataText is meta("name"), which gives a string.
	byMetadataText
	byLineNumber
)

// lookup is what a mapping's text asks for.
type lookup struct {
	way  way
	path []string
	name string
	// simple is nil for a mapping that only Bloblang can parse.
	simple *blobl.Mapping
	// slot is the place of a path among the tokens, or of a lookup among the metadata.
	slot int
}

type mapping struct {
	field, text string
	lookup
	// column is set if it reads a column of a query.
	column *sqlColumn
	// index is its place in plan.mappings.
	index int
	// fields are the paths that it is known to read.
	fields []*field
	// inputs has a lookup for each of simple.Inputs.
	inputs []*lookup

	// These are set unless it is a lookup. memberSlots has the slot of each of reads.Names.
	program     program
	reads       blobl.Reads
	memberSlots []int

	// found and misses tell whether the field is missing from every event, and absence describes the first that lacked it.
	found   atomic.Bool
	misses  atomic.Int64
	absence atomic.Pointer[string]
}

// field is a path that some mapping reads.
type field struct {
	path []string
	slot int
	// reader is the first mapping that reads it.
	reader *mapping
	// examined is set once an event that lacks it has been looked at.
	examined atomic.Bool
}

func (m *mapping) same(other *mapping) bool {
	if m == nil || other == nil {
		return m == other
	}
	return m.text == other.text || m.way == byPath && other.way == byPath && m.slot == other.slot
}

// recognise finds the mappings that need no Bloblang. The text is known to compile.
func recognise(text string) lookup {
	simple := blobl.Parse(text)
	switch {
	case simple == nil:
		return lookup{}
	case simple.IsLookup():
		return lookupOf(simple.Inputs[0])
	}
	return lookup{way: byExpression, simple: simple}
}

func lookupOf(input blobl.Input) lookup {
	switch {
	case input.AsText:
		return lookup{way: byMetadataText, name: input.Metadata}
	case input.Metadata != "":
		return lookup{way: byMetadata, name: input.Metadata}
	}
	return lookup{way: byPath, path: input.Path}
}

// These search a mapping's text. A false match costs only speed, and an imported file may hold anything.
var (
	mayKeepState = regexp.MustCompile(`\b(count|counter|random_int)\(|\b(import|from)\s+"`)
	mayReadText  = regexp.MustCompile(`\b(content|bloblang)\(|\b(import|from)\s+"`)
)

func (p *plan) add(from *config.Mapping, found lookup) *mapping {
	m := &mapping{field: from.Field, text: from.Text, lookup: found, index: len(p.mappings)}
	p.mappings = append(p.mappings, m)
	if m.way == byBloblang || m.way == byExpression || !p.place(&m.lookup) {
		p.planProgram(m, from)
	} else if m.way == byPath {
		p.addField(m, m.path)
	}
	return m
}

// place gives a lookup its slot. It reports false for one that Bloblang must make.
func (p *plan) place(l *lookup) bool {
	switch {
	case l.way == byPath:
		l.slot, p.readsContent = p.paths.Add(l.path...), true
	case p.lines && l.name == MetaLineNumber && l.way == byMetadata:
		l.way = byLineNumber
	case p.lines && l.name == MetaLineNumber:
		l.way = byBloblang
	default:
		l.slot = len(p.metadata)
		p.metadata = append(p.metadata, *l)
	}
	return l.way != byBloblang
}

func (p *plan) planProgram(m *mapping, from *config.Mapping) {
	m.program, m.reads = newProgram(from), blobl.FindReads(m.text)
	p.readsContent = true
	p.ordered = p.ordered || m.simple == nil && mayKeepState.MatchString(m.text)
	p.wantsTree = p.wantsTree || strings.Contains(m.text, "this")
	p.wantsText = p.wantsText || mayReadText.MatchString(m.text)
	for _, name := range m.reads.Names {
		m.memberSlots = append(m.memberSlots, p.paths.Add(name))
	}
	if m.simple == nil {
		for _, read := range m.reads.Fields {
			p.addField(m, read.Path)
		}
		return
	}
	// A constant such as root = null has no field that could be misspelt.
	m.found.Store(len(m.simple.Inputs) == 0)
	for _, input := range m.simple.Inputs {
		l := lookupOf(input)
		if !p.place(&l) {
			m.way = byBloblang
		} else if l.way == byPath {
			p.addField(m, l.path)
		}
		m.inputs = append(m.inputs, &l)
	}
}

func (p *plan) addField(m *mapping, path []string) {
	slot := p.paths.Add(path...)
	at := slices.IndexFunc(p.fields, func(f *field) bool { return f.slot == slot })
	if at < 0 {
		at, p.fields = len(p.fields), append(p.fields, &field{path: path, slot: slot, reader: m})
	}
	m.fields = append(m.fields, p.fields[at])
}
