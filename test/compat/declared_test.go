//go:build unix

package compat_test

import (
	"cmp"
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// ours are the components whose fields are listed. Of Benthos's own, only the names are.
var ours = []string{"event_window", "event_sql", "line_chunks", "event_file", "kafka_franz", "sql_raw", "prometheus"}

// field is a config field, as the list command describes it.
type field struct {
	Name, Type, Kind string
	Default          json.RawMessage
	IsOptional       bool `json:"is_optional"`
	Options          []string
	AnnotatedOptions [][2]string `json:"annotated_options"`
	Children         []field
}

func (s *surface) outputOf(args ...string) []byte {
	output, err := exec.Command(s.binary, args...).Output()
	require.NoError(s.t, err, args)
	return output
}

func (s *surface) addComponents() {
	var schema map[string]json.RawMessage
	require.NoError(s.t, json.Unmarshal(s.outputOf("list", "--format", "json-full"), &schema))
	for _, kind := range []string{"buffers", "caches", "inputs", "metrics", "outputs", "processors", "rate-limits", "scanners"} {
		var components []struct {
			Name   string
			Config field
		}
		require.NoError(s.t, json.Unmarshal(schema[kind], &components))
		for _, component := range components {
			s.add("component %s.%s", kind, component.Name)
			if slices.Contains(ours, component.Name) {
				s.addFields(kind+"."+component.Name, component.Config.Children)
			}
		}
	}
}

func (s *surface) addFields(parent string, fields []field) {
	for _, f := range fields {
		path := parent + "." + f.Name
		s.add("field %s is %s %s", path, cmp.Or(f.Kind, "scalar"), f.Type)
		if f.Default != nil {
			s.add("field %s defaults to %s", path, f.Default)
		} else if f.IsOptional {
			s.add("field %s is optional", path)
		}
		for _, option := range f.Options {
			s.add("field %s takes %s", path, option)
		}
		for _, option := range f.AnnotatedOptions {
			s.add("field %s takes %s", path, option[0])
		}
		s.addFields(path, f.Children)
	}
}

var (
	// An entry of a help section is indented by three spaces, and two or more part it from its description.
	helpEntry = regexp.MustCompile(`(?m)^   (\S.*?)(?:  |$)`)
	flagName  = regexp.MustCompile(`(?:^| )(--?[\w.-]+)`)
)

// addCommand reads a command's flags from its help, and then those of its subcommands.
func (s *surface) addCommand(path ...string) {
	command := strings.Join(append([]string{"connect"}, path...), " ")
	s.add("command %s", command)
	help := string(s.outputOf(slices.Concat(path, []string{"--help"})...))
	_, options, _ := strings.Cut(help, "OPTIONS:\n")
	for _, entry := range helpEntry.FindAllStringSubmatch(options, -1) {
		for _, name := range flagName.FindAllStringSubmatch(entry[1], -1) {
			s.add("flag %s %s", command, name[1])
		}
	}
	_, commands, _ := strings.Cut(help, "COMMANDS:\n")
	commands, _, _ = strings.Cut(commands, "\n\n")
	for _, entry := range helpEntry.FindAllStringSubmatch(commands, -1) {
		if name, _, _ := strings.Cut(entry[1], ","); name != "help" {
			s.addCommand(slices.Concat(path, []string{name})...)
		}
	}
}
