package config

import (
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
)

// The host takes lint rules only as Bloblang. Ours is a call to this method, so
// that lint and Parse run the same Go code.
const lintMethod = "event_window_lint"

func init() {
	spec := bloblang.NewPluginSpec().
		Deprecated(). // The only status that keeps it out of `list`.
		Description("Lists the problems in the fields of an `event_window`. It serves that component's lint rule, and is of no use in a pipeline.").
		Param(bloblang.NewStringParam("mounting").Description("`processor` or `buffer`.")).
		Param(bloblang.NewStringParam("component").Default(string(EventWindow)).Description("`event_window` or `event_sql`."))
	bloblang.MustRegisterMethodV2(lintMethod, spec, func(params *bloblang.ParsedParams) (bloblang.Method, error) {
		mounting, err := params.GetString("mounting")
		if err != nil {
			return nil, err
		}
		component, err := params.GetString("component")
		return func(tree any) (any, error) { return lint(tree, Component(component), Mounting(mounting)), nil }, err
	})
}

func lintRule(component Component, mounting Mounting) string {
	return fmt.Sprintf("root = this.%s(%q, %q)", lintMethod, mounting, component)
}

func lint(tree any, component Component, mounting Mounting) []any {
	f := newFields(tree)
	f.configOf(component, mounting)
	return f.lints()
}
