package extract

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
)

// way is how a mapping gets its value.
type way uint8

const (
	byBloblang way = iota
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
}

type mapping struct {
	field, text string
	lookup
	// slot is the place of a path among the tokens, or of a lookup among the metadata.
	slot    int
	program program

	// found and misses tell whether the field is missing from every event.
	found  atomic.Bool
	misses atomic.Int64
}

func (m *mapping) same(other *mapping) bool {
	if m == nil || other == nil {
		return m == other
	}
	return m.text == other.text || m.way == byPath && other.way == byPath && m.slot == other.slot
}

const (
	word = `\w+`
	// quoted leaves escapes to Bloblang.
	quoted   = `"[^"\\\n]+"`
	comments = `(?:\s|#[^\n]*(?:\n|$))*`
)

var (
	statement    = regexp.MustCompile(`^` + comments + `(?:root[ \t]*=[ \t]*)?((?:[\w.@()]|` + quoted + `)+)` + comments + `$`)
	plainPath    = regexp.MustCompile(`^[A-Za-z_]\w*(?:\.(?:` + word + `|` + quoted + `))*$`)
	segment      = regexp.MustCompile(word + `|` + quoted)
	metadataName = regexp.MustCompile(`^(?:@(` + word + `|` + quoted + `)|metadata\((` + quoted + `)\)|meta\((` + quoted + `)\))$`)
)

// recognise finds the mappings that need no Bloblang. The text is known to compile.
func recognise(text string) lookup {
	match := statement.FindStringSubmatch(text)
	if match == nil {
		return lookup{}
	}
	if names := metadataName.FindStringSubmatch(match[1]); names != nil {
		if names[3] != "" {
			return lookup{way: byMetadataText, name: strings.Trim(names[3], `"`)}
		}
		return lookup{way: byMetadata, name: strings.Trim(names[1]+names[2], `"`)}
	}
	if !plainPath.MatchString(match[1]) {
		return lookup{}
	}
	path := segment.FindAllString(match[1], -1)
	if slices.Contains([]string{"root", "true", "false", "null"}, path[0]) {
		return lookup{}
	}
	if path[0] == "this" {
		path = path[1:]
	}
	for i := range path {
		path[i] = strings.Trim(path[i], `"`)
		// On an array, * is every element and 01 is the second.
		if index, err := strconv.Atoi(path[i]); path[i] == "*" || err == nil && strconv.Itoa(index) != path[i] {
			return lookup{}
		}
	}
	return lookup{way: byPath, path: path}
}

// program runs a mapping in Bloblang.
//
// Bloblang hands a result over as a message, in which null and "null" are the
// same bytes. So the mapping is compiled again, to put its result in an array.
type program struct {
	executor *bloblang.Executor
	// wrapped is false for a mapping that only compiles as it is, such as from "file".
	wrapped bool
}

func newProgram(m *config.Mapping) program {
	for _, text := range []string{m.Text + "\nroot = [root]", "root = [\n" + m.Text + "\n]"} {
		if executor, err := bloblang.Parse(text); err == nil {
			return program{executor: executor, wrapped: true}
		}
	}
	return program{executor: m.Executor}
}

// run gives nil if the mapping deletes its result or assigns none.
func (p program) run(message *service.Message) (any, error) {
	if !p.wrapped {
		return p.runAsItIs(message)
	}
	result, err := message.BloblangQuery(p.executor)
	if err != nil || result == nil {
		return nil, err
	}
	wrapper, err := result.AsStructured()
	if list, _ := wrapper.([]any); len(list) > 0 {
		return list[0], nil
	}
	return nil, err
}

func (p program) runAsItIs(message *service.Message) (any, error) {
	// Mapping onto an empty message shows when nothing was assigned.
	onto := message.Copy()
	onto.SetBytes(nil)
	result, err := onto.BloblangMutateFrom(p.executor, message)
	if err != nil || result == nil {
		return nil, err
	}
	if result.HasStructured() {
		return result.AsStructured()
	}
	text, err := result.AsBytes()
	if text == nil || string(text) == "null" {
		return nil, err
	}
	return text, err
}
