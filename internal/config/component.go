package config

import (
	"slices"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Component is the name of a Benthos component. The two share most of their fields.
type Component string

// The components.
const (
	EventWindow Component = "event_window"
	EventSQL    Component = "event_sql"
)

// Mounting is the kind of component that it is used as.
type Mounting string

// The mountings.
const (
	Processor Mounting = "processor"
	Buffer    Mounting = "buffer"
)

// choose picks the component's own wording.
func (c Component) choose(forWindow, forSQL string) string {
	if c == EventSQL {
		return forSQL
	}
	return forWindow
}

// windowOnly marks a field for section to leave out of event_sql.
func (c Component) windowOnly(field *service.ConfigField) *service.ConfigField {
	if c == EventSQL {
		return nil
	}
	return field
}

func section(name string, fields ...*service.ConfigField) *service.ConfigField {
	return service.NewObjectField(name, slices.DeleteFunc(fields, func(field *service.ConfigField) bool { return field == nil })...)
}

// Spec declares the component's fields, with their manual and their lint rules.
func (c Component) Spec(mounting Mounting) *service.ConfigSpec {
	if c == EventSQL {
		return querySpec(mounting)
	}
	return windowSpec(mounting)
}
