package config

import (
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/host"
)

// MaxEventBytesCap is the most that limits.max_event_bytes may be.
const MaxEventBytesCap = 64 << 20

const (
	defaultFutureSkew   = "1h"
	defaultDrainTimeout = "1m"
)

func windowSpec(mounting Mounting) *service.ConfigSpec {
	spec := service.NewConfigSpec().
		Beta().
		Categories("Windowing").
		Summary("Groups events by when they happened, and emits each window's aggregates once the watermark says that its events have arrived.").
		Description(prose(overview)).
		Footnotes(messagesManual()).
		Fields(eventFields()...).
		Fields(windowField(), EventWindow.watermarkField(), aggregatesField()).
		Fields(EventWindow.deliveryFields()...).
		LintRule(lintRule(EventWindow, mounting))
	if mounting == Buffer {
		return spec.Example("Visits", "Sessions for each user, sent down the pipeline.", bufferExample)
	}
	return spec.Example("Revenue", "Five-minute revenue for each region. Late and rejected events go on down the pipeline.", processorExample)
}

// prose trims a piece of the manual, and turns ´ into the backtick that a raw string cannot hold.
func prose(text string) string {
	return strings.ReplaceAll(strings.TrimSpace(text), "´", "`")
}

const overview = `
It is a buffer and a processor, with the same fields and the same results.

| Form | Results go to | Notes |
|---|---|---|
| buffer | ´output´ if set, else down the pipeline | Keeps order, has timers, confirms delivery, and shares one disk sync among many batches. Best for long-running pipelines. |
| processor with ´output´ | ´output´ | Makes the same promises under ´input.processors´ or with ´threads: 1´. |
| processor, inline | down the pipeline, in place of the input | Works with ´connect test´. It emits only when a message passes, never learns of delivery, and takes no ´state´. |

A window covers its start but not its end. It fires when the watermark reaches its end, and expires ´late.allowed_lateness´ after that. A session fires once the watermark is past its end. An event is late when all its windows have expired.

The same events in the same order give the same results. Only settings marked ⏱ read the clock.

A duration is a number and a unit (´ns´, ´us´, ´ms´, ´s´, ´m´, ´h´, ´d´ or ´w´), or several, such as ´1d12h´, up to 50 years. Where the default is ´off´, ´0´ means off too. An empty string leaves a field unset. A setting that would have no effect is a lint error.
`

const processorExample = `
pipeline:
  threads: 1
  processors:
    - event_window:
        timestamp_mapping: root = this.ordered_at
        key_mapping: root = this.region
        window: { size: 5m }
        watermark: { max_out_of_orderness: 2m }
        aggregates:
          - { name: orders, type: count }
          - { name: revenue, type: sum, mapping: root = this.amount }
        output: { stdout: {} }
output:
  file: { path: late.jsonl }
`

const bufferExample = `
buffer:
  event_window:
    timestamp_mapping: root = this.viewed_at
    key_mapping: root = this.user
    window: { type: session, gap: 30m }
    watermark: { max_out_of_orderness: 1m, idle_timeout: 1m, advance_when_idle: true }
    aggregates:
      - { name: views, type: count }
      - { name: landing_page, type: first, mapping: root = this.page }
    state: { directory: state/visits }
`

// linted gives a field the rule that checks it alone.
func linted(name string, field *service.ConfigField) *service.ConfigField {
	return host.WithLintRule(field, fieldLintRule(name))
}

func textField(name, fallback, description string) *service.ConfigField {
	return linted(name, service.NewStringField(name)).Default(fallback).Description(prose(description))
}

func mappingField(name, description string) *service.ConfigField {
	return service.NewBloblangField(name).Default("").Description(prose(description))
}

// choiceField has the first option as its default. The host's own check of the
// options is replaced, since its message does not list them.
func choiceField(name string, options []string, description string) *service.ConfigField {
	return linted(name, service.NewStringEnumField(name, options...)).Default(options[0]).Description(prose(description))
}

// Numbers and booleans are declared as any value and checked here: given text where it
// expects one of them, the host's lint reports nothing and skips our rules as well.

func intField(name string, fallback int, description string) *service.ConfigField {
	return linted(name, service.NewAnyField(name)).Default(fallback).Description(prose(description))
}

func boolField(name, description string) *service.ConfigField {
	return linted(name, service.NewAnyField(name)).Default(false).Description(prose(description))
}

func outputField(description string) *service.ConfigField {
	return service.NewOutputField("output").Optional().Description(prose(description))
}
