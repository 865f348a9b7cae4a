package config

import (
	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"example.com/tidemark/internal/extract/eventfile"
)

// eventFileLintMethod lets lint run the checks that the scanner does, as lintMethod does for event_window.
const eventFileLintMethod = "event_file_lint"

func init() {
	spec := bloblang.NewPluginSpec().
		Deprecated(). // The only status that keeps it out of `list`.
		Description("Lists the problems in the fields of an `event_file`. It serves that scanner's lint rule, and is of no use in a pipeline.")
	bloblang.MustRegisterMethodV2(eventFileLintMethod, spec, func(*bloblang.ParsedParams) (bloblang.Method, error) {
		return func(tree any) (any, error) {
			if _, err := eventFileOptions(tree); err != nil {
				return []any{err.Error()}, nil
			}
			return []any{}, nil
		}, nil
	})
}

// EventFileSpec declares the event_file scanner.
func EventFileSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Summary("Reads a file of JSON lines, a JSON document or a CSV, plain or with gzip, for an `event_window` or `event_sql` with `unarchive: lines`.").
		Description(prose(`
Each message holds many events as JSON lines. Numbers stay exact, and a CSV's cells are strings. ´@line_number´ is the event's line in the file, or for ´json´ the value's position. The commands read files in the same way, and take these fields as flags.`)+"\n\n"+prose(`
A row that cannot be read is a message of its own, flagged with the cause, and so one rejected event. After a quote that never closes, reading goes on at the next line. What follows a failed read, or broken JSON in an array, is one rejected event.`)).
		Fields(
			service.NewStringEnumField("format", "auto", "lines", "json", "csv").Default("auto").
				Description(prose(`´lines´ has one event on each line. ´json´ is an array of events, or pretty-printed values in a row. ´auto´ tells from the start of the file.`)),
			service.NewStringField("path").Default("").
				Description("Where the array of events is in a larger JSON document.").Examples("features", "data.items"),
			service.NewStringField("delimiter").Default("").
				Description(prose(`The character between a CSV's cells. When unset, it is the comma, semicolon, tab or bar that fits the first rows, or what a ´sep=´ line says.`)).
				Examples(";", `\t`),
			service.NewIntField("header_line").Optional().
				Description("The line of a CSV that names its columns, counting from 1. When unset, it is found among the first 50. A title above it is skipped.").
				Examples(3),
			service.NewStringListField("columns").Default([]any{}).
				Description(prose(`Names the columns of a CSV that has no header. With ´header_line´, they replace the names on that line.`)).
				Examples([]any{"time", "region", "amount"}),
			service.NewStringField("encoding").Default("utf-8").
				Description("The file's encoding, by the name that the web gives it. A byte order mark overrides it.").
				Examples("windows-1252", "utf-16le"),
		).
		LintRule("root = this." + eventFileLintMethod + "()")
}

// ParseEventFile turns the fields of EventFileSpec into checked options.
func ParseEventFile(parsed *service.ParsedConfig) (eventfile.Options, error) {
	tree, err := parsed.FieldAny()
	if err != nil {
		return eventfile.Options{}, err
	}
	return eventFileOptions(tree)
}

func eventFileOptions(tree any) (options eventfile.Options, err error) {
	var fields yaml.Node
	if err := fields.Encode(tree); err != nil {
		return options, err
	}
	if err := fields.Decode(&options); err != nil {
		return options, err
	}
	return options, options.Validate()
}
