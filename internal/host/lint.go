package host

import (
	"reflect"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// WithLintRule is field.LintRule, but leaves the rule to be parsed when a config has the field.
// Benthos copies all of Bloblang for each rule that it parses, which for ours would be half of start-up.
func WithLintRule(field *service.ConfigField, rule string) *service.ConfigField {
	spec := reflect.ValueOf(field).Elem().FieldByName("field")
	if spec.Kind() != reflect.Struct || spec.FieldByName("Linter").Kind() != reflect.String {
		return field.LintRule(rule) // A program may embed us with a later Benthos.
	}
	field.LintRule("") // This drops the check that an enum comes with.
	*(*string)(spec.FieldByName("Linter").Addr().UnsafePointer()) = rule
	return field
}
