package host

import (
	"reflect"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Place is where a component stands in a config.
type Place struct {
	// Stream is empty outside streams mode.
	Stream string
	// Path is such as input.processors.0. It is empty under the test command.
	Path string
	// Known is false if the internals of Benthos have changed, which a test would show.
	Known bool
}

// Locate finds the place of the component that was given res.
func Locate(res *service.Resources) Place {
	unwrap := reflect.ValueOf(res.XUnwrapper()).MethodByName("Unwrap")
	if !unwrap.IsValid() {
		return Place{}
	}
	manager := unwrap.Call(nil)[0].Interface()
	placed, known := manager.(interface{ Path() []string })
	if !known {
		return Place{}
	}
	place := Place{Path: strings.Join(placed.Path(), "."), Known: true}
	if fields := reflect.Indirect(reflect.ValueOf(manager)); fields.Kind() == reflect.Struct {
		if field := fields.FieldByName("stream"); field.Kind() == reflect.String {
			place.Stream = field.String()
		}
	}
	return place
}
