package schemaregistry

import (
	"bytes"
	"encoding/base64"
	"encoding/json"

	"google.golang.org/protobuf/reflect/protoreflect"
)

const (
	decimalFile    = "confluent/type/decimal.proto"
	decimalMessage = "confluent.type.Decimal"
)

// withDecimalsAsNumbers rewrites Confluent's decimals, which protojson gives as base64 and a scale.
func (f protobufFormat) withDecimalsAsNumbers(document []byte, message protoreflect.MessageDescriptor) ([]byte, error) {
	reader := json.NewDecoder(bytes.NewReader(document))
	reader.UseNumber()
	var tree any
	if err := reader.Decode(&tree); err != nil {
		return nil, err
	}
	tree, err := f.replaceDecimals(tree, message)
	if err != nil {
		return nil, err
	}
	return marshalJSON(tree)
}

// replaceDecimals takes the JSON of a message, or of a repeated or map field whose message it is.
func (f protobufFormat) replaceDecimals(value any, message protoreflect.MessageDescriptor) (any, error) {
	// Google's own types have JSON forms of their own.
	if message == nil || message.ParentFile().Package() == "google.protobuf" {
		return value, nil
	}
	var err error
	switch v := value.(type) {
	case []any:
		for i, element := range v {
			v[i], err = f.replaceDecimals(element, message)
			if err != nil {
				return nil, err
			}
		}
	case map[string]any:
		if message.FullName() == decimalMessage {
			return protobufDecimal(v)
		}
		for key, member := range v {
			v[key], err = f.replaceDecimals(member, f.messageAt(message, key))
			if err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

// messageAt is the type of a member of a message's JSON, and nil if that is a scalar.
func (f protobufFormat) messageAt(message protoreflect.MessageDescriptor, key string) protoreflect.MessageDescriptor {
	field := message.Fields().ByJSONName(key)
	if message.IsMapEntry() {
		field = message.Fields().ByName("value")
	} else if f.json.UseProtoNames {
		field = message.Fields().ByTextName(key)
	}
	if field == nil { // An extension.
		return nil
	}
	return field.Message()
}

// protobufDecimal reads a decimal whose members are absent when they are zero.
func protobufDecimal(members map[string]any) (json.Number, error) {
	value, _ := members["value"].(string)
	unscaled, err := base64.StdEncoding.DecodeString(value)
	if err != nil {
		return "", err
	}
	scaleText, _ := members["scale"].(json.Number)
	scale, _ := scaleText.Int64()
	return decimalNumber(unscaled, int(scale))
}
