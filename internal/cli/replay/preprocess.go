package replay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// pureProcessors change messages and nothing else. A replay must not send production's requests again,
// or write to its caches, so any processor that is not listed is refused.
var pureProcessors = []string{
	"archive", "bloblang", "bounds_check", "branch", "catch", "compress", "decompress", "for_each", "grok", "group_by",
	"group_by_value", "insert_part", "jmespath", "jq", "log", "mapping", "metric", "mutation", "noop", "parallel", "parse_log",
	"processors", "select_parts", "split", "switch", "try", "unarchive", "while", "workflow",
}

// skipped is the warning for a replay that leaves the processors out, and empty if there are none.
func (u *upstream) skipped() string {
	var paths []string
	for _, s := range u.steps {
		paths = append(paths, s.path)
	}
	if len(paths) == 0 {
		return ""
	}
	return "The processors before the window were not run: " + strings.Join(paths, ", ") + ". If the file holds the events as the input gives them, " +
		"and those processors drop or change any, these numbers are wrong: add --preprocess to run them."
}

// preprocessor runs the processors that stand before a component. With none it changes nothing.
type preprocessor struct {
	processors []*service.OwnedProcessor
	// text is their config, in which to look for the fields and metadata that they read.
	text string
}

func (u *upstream) build() (*preprocessor, error) {
	const wayOut = "give the events as they reach the window, and leave out --preprocess"
	if u.fork != "" {
		return nil, fmt.Errorf("--preprocess: messages take different ways at %s, and a file does not say which: %s", u.fork, wayOut)
	}
	p, environment := &preprocessor{}, service.GlobalEnvironment().WithProcessors(pureProcessors...)
	for _, s := range u.steps {
		if name := impureIn(s.node); name != "" {
			return nil, fmt.Errorf("--preprocess: %s uses the processor %s, and a replay runs only those with no I/O or state: %s", s.path, name, wayOut)
		}
		if err := checkVariables(s.node); err != nil {
			return nil, fmt.Errorf("--preprocess: %s: %w", s.path, err)
		}
		processor, err := buildProcessor(s.node, environment)
		if err != nil {
			return nil, fmt.Errorf("--preprocess: %s: %w", s.path, err)
		}
		p.processors = append(p.processors, processor)
		p.text += fmt.Sprintln(s.node)
	}
	return p, nil
}

func buildProcessor(node map[string]any, environment *service.Environment) (*service.OwnedProcessor, error) {
	text, err := yaml.Marshal(map[string]any{"processor": node})
	if err != nil {
		return nil, err
	}
	parsed, err := service.NewConfigSpec().Field(service.NewProcessorField("processor")).ParseYAML(string(text), environment)
	if err != nil {
		return nil, err
	}
	return parsed.FieldProcessor("processor")
}

// impureIn names a processor, at any depth, that is not one of pureProcessors.
func impureIn(processor map[string]any) (found string) {
	walk("", map[string]any{"processors": []any{processor}}, func(path string, node map[string]any) {
		parts := strings.Split(path, ".")
		if len(parts) < 2 || !slices.Contains(processorLists, parts[len(parts)-2]) {
			return
		}
		for name := range maps.Keys(node) {
			if found == "" && !slices.Contains(pureProcessors, name) {
				found = name
			}
		}
	})
	return found
}

// process takes one message at a time, as most inputs give them.
func (p *preprocessor) process(messages service.MessageBatch) (processed service.MessageBatch, err error) {
	if len(p.processors) == 0 {
		return messages, nil
	}
	for _, message := range messages {
		batches, err := service.ExecuteProcessors(context.Background(), p.processors, service.MessageBatch{message})
		if err != nil {
			return nil, fmt.Errorf("--preprocess: %w", err)
		}
		processed = append(processed, slices.Concat(batches...)...)
	}
	return processed, nil
}
