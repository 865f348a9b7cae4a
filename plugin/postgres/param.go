package postgres

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/jackc/pgx/v5/pgtype"
)

// paramType is what PostgreSQL expects for a parameter. Every value is sent as
// text for the server to parse: no decimal passes through a float, and the
// server refuses what does not fit where a Go conversion would round it.
type paramType struct {
	oid   uint32 // of the elements, for an array
	array bool
}

// encode converts a Bloblang value other than null.
func (t paramType) encode(value any) (string, error) {
	if !t.array {
		return encodeScalar(t.oid, value)
	}
	switch v := value.(type) {
	case []any:
		return encodeArray(t.oid, v)
	case string: // Already a literal, such as {a,b}.
		return v, nil
	}
	return "", fmt.Errorf("an array needs a list, not %T", value)
}

var escapeElement = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func encodeArray(elementOID uint32, list []any) (string, error) {
	elements := make([]string, len(list))
	for i, value := range list {
		var err error
		switch inner, isList := value.([]any); {
		case value == nil:
			elements[i] = "NULL"
		case isList && !isJSON(elementOID):
			elements[i], err = encodeArray(elementOID, inner)
		default:
			elements[i], err = encodeScalar(elementOID, value)
			elements[i] = `"` + escapeElement.Replace(elements[i]) + `"`
		}
		if err != nil {
			return "", err
		}
	}
	return "{" + strings.Join(elements, ",") + "}", nil
}

func encodeScalar(oid uint32, value any) (string, error) {
	if isJSON(oid) {
		return encodeJSON(value)
	}
	switch v := value.(type) {
	case string:
		return encodeString(oid, v), nil
	case []byte:
		return encodeString(oid, string(v)), nil
	case time.Time:
		return v.Format(time.RFC3339Nano), nil
	case json.Number:
		return encodeNumber(oid, v.String())
	case float64:
		return encodeNumber(oid, strconv.FormatFloat(v, 'f', -1, 64))
	case float32, int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64:
		return encodeNumber(oid, fmt.Sprint(v))
	}
	return marshalJSON(value)
}

func encodeString(oid uint32, s string) string {
	if oid == pgtype.ByteaOID {
		return `\x` + hex.EncodeToString([]byte(s))
	}
	return s
}

func encodeNumber(oid uint32, number string) (string, error) {
	switch oid {
	case pgtype.TimestamptzOID, pgtype.TimestampOID, pgtype.DateOID:
		// PostgreSQL would read some epoch numbers as yyyymmdd and refuse the rest.
		return "", fmt.Errorf("the number %s is not a time: pass RFC 3339, or use to_timestamp() in the query", number)
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return plainInteger(number), nil
	}
	return encodeString(oid, number), nil
}

// plainInteger respells 3.0 and 1e3, which the integer types refuse.
func plainInteger(number string) string {
	if !strings.ContainsAny(number, ".eE") {
		return number
	}
	if decimal, _, err := apd.NewFromString(number); err == nil {
		if n, err := decimal.Int64(); err == nil {
			return strconv.FormatInt(n, 10)
		}
	}
	return number
}

func isJSON(oid uint32) bool {
	return oid == pgtype.JSONOID || oid == pgtype.JSONBOID
}

// encodeJSON passes on what is JSON text already. A string such as "1" or
// "true" is not taken for it, so that the keys 1 and "1" stay apart.
func encodeJSON(value any) (string, error) {
	switch v := value.(type) {
	case []byte:
		return string(v), nil
	case string:
		if strings.IndexAny(strings.TrimSpace(v), `{["`) == 0 && json.Valid([]byte(v)) {
			return v, nil
		}
	}
	return marshalJSON(value)
}

func marshalJSON(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}
