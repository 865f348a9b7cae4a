package schemaregistry

import (
	"bytes"
	"errors"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const rootSchemaURL = "registry:///record"

// referenceLoader serves $ref from a schema's references alone, and so never reads a file or a URL.
type referenceLoader []reference

func (l referenceLoader) Load(url string) (any, error) {
	// A relative name has been resolved against the $id of the schema that uses it. The longest match is the right one.
	var best reference
	for _, ref := range l {
		if len(ref.name) > len(best.name) && (url == ref.name || strings.HasSuffix(url, "/"+strings.TrimLeft(ref.name, "./"))) {
			best = ref
		}
	}
	if best.name == "" {
		return nil, errors.New("it is not among the schema's references in the registry")
	}
	return jsonschema.UnmarshalJSON(strings.NewReader(best.text))
}

func compileJSONSchema(text string, references []reference) (decoder, error) {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7) // As in Confluent's registry.
	compiler.UseLoader(append(referenceLoader{{rootSchemaURL, text}}, references...))
	schema, err := compiler.Compile(rootSchemaURL)
	if err != nil {
		return nil, err
	}
	return func(payload []byte, _ bool) ([]byte, error) {
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(payload))
		if err != nil {
			return nil, err
		}
		if err := schema.Validate(document); err != nil {
			return nil, errors.New(strings.Join(strings.Fields(err.Error()), " "))
		}
		return compactJSON(payload)
	}, nil
}
