package host

import (
	"reflect"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// OnConfig lends notify the main config, before its stream is built. Like OnCommand, it adds to the embedding program's callback.
func OnConfig(notify func(root *service.ParsedConfig)) service.CLIOptFunc {
	return func(builder *service.CLIOptBuilder) {
		callback := cliSetting(builder, "OnManagerInitialised")
		earlier := reflect.ValueOf(callback.Interface())
		service.CLIOptOnConfigParse(func(root *service.ParsedConfig) error {
			notify(root)
			return nil
		})(builder)
		ours := reflect.ValueOf(callback.Interface())
		callback.Set(reflect.MakeFunc(callback.Type(), func(arguments []reflect.Value) []reflect.Value {
			if !arguments[1].IsNil() { // Benthos Studio gives no config.
				ours.Call(arguments)
			}
			return earlier.Call(arguments)
		}))
	}
}

// HasField reports whether a component of the main config, such as its input, sets a field.
// Benthos leaves a component's config as YAML, which ParsedConfig cannot look into.
func HasField(root *service.ParsedConfig, component, field string) bool {
	held, _ := root.FieldAny(component) // A component that is not there has no fields.
	fields, _ := held.(map[string]any)
	if node, isYAML := held.(*yaml.Node); isYAML {
		_ = node.Decode(&fields) // Benthos has already decoded it.
	}
	_, found := fields[field]
	return found
}
