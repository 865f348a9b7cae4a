package schemaregistry

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"unicode/utf8"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/avro"
	"golang.org/x/text/encoding/charmap"
)

type avroFormat struct {
	rawUnions, timesAsText, debeziumTimes bool
	// mapping is nil unless schemas are rewritten.
	mapping *bloblang.Executor
}

func (f avroFormat) compile(text string, references []reference) (decoder, error) {
	var known avro.SchemaCache
	for _, ref := range references {
		if _, err := f.parse(&known, ref.text); err != nil {
			return nil, fmt.Errorf("%s: %w", ref.name, err)
		}
	}
	schema, err := f.parse(&known, text)
	if err != nil {
		return nil, err
	}
	var options []avro.Opt
	if !f.rawUnions {
		options = append(options, avro.TaggedUnions())
	}
	return func(payload []byte, _ bool) ([]byte, error) {
		var tree any
		rest, err := schema.Decode(payload, &tree, options...)
		if err != nil {
			return nil, err
		}
		if len(rest) > 0 {
			return nil, fmt.Errorf("%d bytes are left after its last field", len(rest))
		}
		tree, err = jsonValue(tree)
		if err != nil {
			return nil, err
		}
		return marshalJSON(tree)
	}, nil
}

func (f avroFormat) parse(known *avro.SchemaCache, text string) (*avro.Schema, error) {
	if f.mapping != nil {
		mapped, err := service.NewMessage([]byte(text)).BloblangQuery(f.mapping)
		if err != nil {
			return nil, fmt.Errorf("avro.mapping: %w", err)
		}
		if mapped == nil {
			return nil, errors.New("avro.mapping deleted it")
		}
		rewritten, err := mapped.AsBytes()
		if err != nil {
			return nil, err
		}
		text = string(rewritten)
	}
	// Names are not checked, as a registry holds what older writers allowed, such as a hyphen.
	return known.Parse(text, append(f.logicalTypes(), avro.WithLaxNames(nil))...)
}

// jsonValue replaces, in place, what encoding/json would refuse or change.
func jsonValue(value any) (any, error) {
	var err error
	switch v := value.(type) {
	case map[string]any:
		for key, member := range v {
			v[key], err = jsonValue(member)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
		}
	case []any:
		for i, element := range v {
			v[i], err = jsonValue(element)
			if err != nil {
				return nil, err
			}
		}
	case string:
		if !utf8.ValidString(v) { // Replacing its bytes could merge two keys.
			return nil, errors.New("the string is not UTF-8")
		}
	case []byte: // Avro's JSON has one code point for each byte.
		return charmap.ISO8859_1.NewDecoder().String(string(v))
	case *big.Rat:
		digits, _ := v.FloatPrec()
		return json.Number(v.FloatString(digits)), nil
	case avro.Duration:
		return v.String(), nil
	case float32:
		return finiteOrName(float64(v), value), nil
	case float64:
		return finiteOrName(v, value), nil
	}
	return value, nil
}

func finiteOrName(number float64, finite any) any {
	switch {
	case math.IsNaN(number):
		return "NaN"
	case math.IsInf(number, 1):
		return "Infinity"
	case math.IsInf(number, -1):
		return "-Infinity"
	}
	return finite
}
