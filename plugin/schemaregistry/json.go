package schemaregistry

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/twmb/avro"
)

// These bound the work that one decimal can ask for.
const (
	mostDecimalBytes = 1024
	mostDecimalScale = 1000
)

// decimalNumber writes a two's-complement integer, times ten to the power of minus scale, exactly.
func decimalNumber(unscaled []byte, scale int) (json.Number, error) {
	if len(unscaled) > mostDecimalBytes || max(scale, -scale) > mostDecimalScale {
		return "", fmt.Errorf("a decimal of %d bytes and scale %d is past the limits of %d and %d", len(unscaled), scale, mostDecimalBytes, mostDecimalScale)
	}
	return json.Number(avro.RatFromBytes(unscaled, scale).FloatString(max(scale, 0))), nil
}

func marshalJSON(tree any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(tree)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

// compactJSON puts a document on one line, and keeps its numbers as they are written.
func compactJSON(document []byte) ([]byte, error) {
	var text bytes.Buffer
	err := json.Compact(&text, document)
	return text.Bytes(), err
}
