package replay

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure" // The drop output, and the defaults of a stream.
	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/extract/eventfile"
	"example.com/tidemark/internal/sql"
	_ "example.com/tidemark/plugin" // Lint must know the components.
)

var components = []config.Component{config.EventWindow, config.EventSQL}

// Job is one event_window or event_sql of a config, or a script.
type Job struct {
	*config.Config
	// Scanner has the settings of the input's event_file scanner, if it has one.
	Scanner eventfile.Options
	// topic is the only topic of the input that watermark.partitions_from names, if there is just one.
	topic    string
	upstream *upstream
}

func isComponent(node map[string]any) bool {
	return slices.ContainsFunc(components, func(c config.Component) bool { return node[string(c)] != nil })
}

// Load reads a script; or from a config, the component with a label or a path, or else the only one.
func Load(path, label string) (*Job, error) {
	text, err := config.ReadScript(path)
	if err != nil {
		return nil, err
	}
	if isScript(path, text) {
		return parseScriptFile(path, text)
	}
	if len(text) > sql.MaxScriptBytes { // It was cut there, and a config has no such limit.
		whole, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		text = string(whole)
	}
	job, err := ParseConfig(text, label)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return job, nil
}

// ParseConfig is Load for the text of a config. The rest of the config may
// use components that this binary lacks, and variables that are not set.
func ParseConfig(text, label string) (*Job, error) {
	text, err := expandVariables(strings.TrimPrefix(text, "\ufeff"))
	if err != nil {
		return nil, err
	}
	var tree map[string]any
	if err := yaml.Unmarshal([]byte(text), &tree); err != nil {
		return nil, err
	}
	delete(tree, "tests")

	var found []mounted
	topics := map[string]string{}
	walk("", tree, func(path string, node map[string]any) {
		name := ""
		if node["label"] != nil {
			name = fmt.Sprint(node["label"])
		}
		for _, component := range components {
			if fields, ok := node[string(component)].(map[string]any); ok {
				found = append(found, mounted{component, path, name, fields})
			}
		}
		for _, child := range node {
			if fields, ok := child.(map[string]any); ok && name != "" && fields["topics"] != nil {
				topics[name] = onlyTopic(fields["topics"])
			}
		}
	})
	chosen, err := choose(found, label)
	if err != nil {
		return nil, err
	}
	parsed, err := chosen.parse()
	if err != nil {
		return nil, fmt.Errorf("%s at %s: %w", chosen.component, chosen.path, err)
	}
	if parsed.Engine.ProcessingTime {
		return nil, errors.New("time: processing takes its windows from the clock, so a file cannot replay them: use event time, with the arrival as timestamp_mapping")
	}
	job := &Job{Config: parsed, topic: topics[parsed.PartitionsFrom], upstream: upstreamOf(tree, chosen.path)}
	if err := decodeScanner(job.upstream.scanner, &job.Scanner); err != nil {
		return nil, fmt.Errorf("event_file: %w", err)
	}
	return job, nil
}

func decodeScanner(fields map[string]any, options *eventfile.Options) error {
	if err := checkVariables(fields); err != nil {
		return err
	}
	var node yaml.Node
	if err := node.Encode(fields); err != nil {
		return err
	}
	if err := node.Decode(options); err != nil {
		return err
	}
	return options.Validate()
}

// An unset variable expands to a marker, and is an error only if the window uses it.
const unsetPrefix, unsetSuffix = "unset_variable_", "_is_unset"

var unsetMarker = regexp.MustCompile(unsetPrefix + `([\w.]+?)` + unsetSuffix)

func checkVariables(fields map[string]any) error {
	if unset := unsetMarker.FindStringSubmatch(fmt.Sprint(fields)); unset != nil {
		return fmt.Errorf("the environment variable %s is not set, and has no default", unset[1])
	}
	return nil
}

// expandVariables has Benthos do it. That is only offered for a whole stream of
// known components, so the text goes through as one string field of an empty stream.
func expandVariables(text string) (string, error) {
	builder := service.NewStreamBuilder()
	builder.DisableLinting()
	builder.SetEnvVarLookupFunc(func(name string) (string, bool) {
		value, isSet := os.LookupEnv(name)
		if !isSet && strings.Contains(text, "${"+name+"}") {
			return unsetPrefix + name + unsetSuffix, true
		}
		return value, isSet
	})
	if err := builder.SetYAML("http:\n  root_path: |2+\n    " + strings.ReplaceAll(text, "\n", "\n    ")); err != nil {
		return "", err
	}
	stream, err := builder.AsYAML()
	if err != nil {
		return "", err
	}
	var carrier struct {
		HTTP struct {
			Text string `yaml:"root_path"`
		}
	}
	err = yaml.Unmarshal([]byte(stream), &carrier)
	return carrier.HTTP.Text, err
}

func walk(path string, node any, visit func(path string, node map[string]any)) {
	switch node := node.(type) {
	case map[string]any:
		visit(strings.TrimPrefix(path, "."), node)
		for _, name := range slices.Sorted(maps.Keys(node)) {
			walk(path+"."+name, node[name], visit)
		}
	case []any:
		for i, child := range node {
			walk(path+"."+strconv.Itoa(i), child, visit)
		}
	}
}

func onlyTopic(topics any) string {
	list, _ := topics.([]any)
	if len(list) != 1 || strings.Contains(fmt.Sprint(list[0]), ",") || unsetMarker.MatchString(fmt.Sprint(list[0])) {
		return ""
	}
	topic, _, _ := strings.Cut(fmt.Sprint(list[0]), ":")
	return topic
}

// mounted is where a component stands in a config.
type mounted struct {
	component   config.Component
	path, label string
	fields      map[string]any
}

func choose(found []mounted, label string) (mounted, error) {
	var names []string
	for _, p := range found {
		if label == "" && len(found) == 1 || label != "" && (label == p.label || label == p.path) {
			return p, nil
		}
		if p.label != "" {
			p.path = p.label
		}
		names = append(names, p.path)
	}
	switch {
	case len(found) == 0:
		return mounted{}, errors.New("it has no event_window or event_sql")
	case label == "":
		return mounted{}, fmt.Errorf("it has %d components: choose one with --label, from %s", len(found), strings.Join(names, ", "))
	}
	return mounted{}, fmt.Errorf("no event_sql and no event_window has the label %q: choose from %s", label, strings.Join(names, ", "))
}

func (p mounted) parse() (*config.Config, error) {
	mounting := config.Processor
	if p.path == "buffer" {
		mounting = config.Buffer
	}
	fields := withoutOutput(p.fields)
	for _, name := range []string{"late", "rejected", "undeliverable"} {
		if section, ok := fields[name].(map[string]any); ok {
			fields[name] = withoutOutput(section)
		}
	}
	delete(fields, "status")
	state := fields["state"]
	delete(fields, "state")
	if err := checkVariables(fields); err != nil {
		return nil, err
	}
	if state != nil {
		fields["state"] = state
	}

	text, err := yaml.Marshal(fields)
	if err != nil {
		return nil, err
	}
	// Parsing drops the fields that it does not know, so only lint sees a misspelt one.
	whole := string(p.component) + ":\n  " + strings.ReplaceAll(string(text), "\n", "\n  ")
	lints, err := service.GlobalEnvironment().NewComponentConfigLinter().SetSkipEnvVarCheck(true).LintYAML(string(mounting), []byte(whole))
	if err != nil {
		return nil, err
	}
	if len(lints) > 0 {
		var problems []string
		for _, lint := range lints {
			problems = append(problems, lint.What)
		}
		return nil, errors.New(strings.Join(problems, "; "))
	}
	parsed, err := p.component.Spec(mounting).ParseYAML(string(text), nil)
	if err != nil {
		return nil, err
	}
	return p.component.Parse(parsed, mounting)
}

// withoutOutput is a copy in which an output is still set, but to one that needs nothing.
func withoutOutput(fields map[string]any) map[string]any {
	fields = maps.Clone(fields)
	if fields["output"] != nil {
		fields["output"] = map[string]any{"drop": map[string]any{}}
	}
	return fields
}
