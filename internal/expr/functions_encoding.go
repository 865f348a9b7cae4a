package expr

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
)

func encodingFunctions() []function {
	return []function{
		{"MD5", "s", "MD5(s)", "The hash, in hexadecimal digits.", digests(md5.New)},
		{"SHA1", "s", "SHA1(s)", "The same, by SHA-1.", digests(sha1.New)},
		{"SHA224", "s", "SHA224(s)", "By SHA-224.", digests(sha256.New224)},
		{"SHA256", "s", "SHA256(s)", "By SHA-256.", digests(sha256.New)},
		{"SHA384", "s", "SHA384(s)", "By SHA-384.", digests(sha512.New384)},
		{"SHA512", "s", "SHA512(s)", "By SHA-512.", digests(sha512.New)},
		{"SHA2", "si", "SHA2(s, bits)", "One of the last four.", bindSHA2},
		{"HASH_CODE", "s", "HASH_CODE(s)", "The absolute value of Java's `hashCode`.", measures(hashCode)},
		{"HEX", "x", "HEX(x)", "An integer, or a string's bytes, in hexadecimal digits.", bindHex},
		{"BIN", "i", "BIN(n)", "An integer in binary digits.", builds(func(out []byte, v []Value) []byte { return strconv.AppendUint(out, uint64(v[0].number), 2) })},
		{"TO_BASE64", "s", "TO_BASE64(s)", "In Base64.", builds(func(out []byte, v []Value) []byte {
			return base64.StdEncoding.AppendEncode(out, borrowBytes(v[0].text))
		})},
		{"FROM_BASE64", "s", "FROM_BASE64(s)", "The string that Base64 spells.", returns(String, unary(fromBase64))},
		{"URL_ENCODE", "s", "URL_ENCODE(s)", "As a form encodes it.", builds(encodeForm)},
		{"URL_DECODE", "s", "URL_DECODE(s)", "The reverse, or NULL.", picks(decodeForm)},
		{"PARSE_URL", "ss|s", "PARSE_URL(url, part [, key])", "The `'PROTOCOL'`, `'HOST'`, `'PATH'`, `'QUERY'`, `'REF'`, `'FILE'`, `'AUTHORITY'` or `'USERINFO'`, or one key of the query.", picks(parseURL)},
	}
}

func digests(newHash func() hash.Hash) func(*call) (*Expr, error) {
	return builds(func(out []byte, v []Value) []byte {
		h := newHash()
		h.Write(borrowBytes(v[0].text))
		return hex.AppendEncode(out, h.Sum(nil))
	})
}

func bindSHA2(c *call) (*Expr, error) {
	if bits := c.args[1].Value.number; c.args[1].IsConstant() && slices.Contains([]int64{224, 256, 384, 512}, bits) {
		return c.Call(fmt.Sprint("SHA", bits), c.args[0])
	}
	return nil, errors.New("the second argument of SHA2 is 224, 256, 384 or 512")
}

func hashCode(v []Value) int {
	var code int32
	for _, unit := range utf16.Encode([]rune(v[0].text)) {
		code = 31*code + int32(unit)
	}
	return int(max(code, -code))
}

func bindHex(c *call) (*Expr, error) {
	switch t := c.args[0].Type; {
	case t.IsInteger():
		return builds(func(out []byte, v []Value) []byte { return fmt.Appendf(out, "%X", uint64(v[0].number)) })(c)
	case t.Kind == String:
		return builds(func(out []byte, v []Value) []byte { return fmt.Appendf(out, "%X", v[0].text) })(c)
	}
	return c.mismatch()
}

func fromBase64(v Value) (Value, error) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(v.text, "="))
	if err != nil {
		return Value{}, fmt.Errorf("%s is not Base64", excerpt(v.text))
	}
	return BorrowText(bytes.ToValidUTF8(decoded, []byte("\uFFFD"))), nil
}

// encodeForm leaves the characters that Java's URLEncoder leaves, which are not those of url.QueryEscape.
func encodeForm(out []byte, v []Value) []byte {
	return append(out, javaFormSpelling.Replace(url.QueryEscape(v[0].text))...)
}

var javaFormSpelling = strings.NewReplacer("%2A", "*", "~", "%7E")

func decodeForm(v []Value) Value {
	decoded, err := url.QueryUnescape(v[0].text)
	if err != nil {
		return Value{}
	}
	return TextValue(strings.ToValidUTF8(decoded, "\uFFFD"))
}

// urlParts splits a URL as Java does. Package url would decode the parts, and refuse a stray %.
var urlParts = regexp.MustCompile(`(?s)^(?<PROTOCOL>[a-zA-Z][a-zA-Z0-9+.-]*):` +
	`(?://(?<AUTHORITY>(?:(?<USERINFO>[^/?#@]*)@)?(?<HOST>\[[^\]]*\]|[^/?#:]*)(?::\d*)?))?` +
	`(?<FILE>(?<PATH>[^?#]*)(?:\?(?<QUERY>[^#]*))?)(?:#(?<REF>.*))?$`)

func parseURL(v []Value) Value {
	part := groupOf(v[0].text, urlParts.FindStringSubmatchIndex(v[0].text), int64(urlParts.SubexpIndex(v[1].text)))
	if len(v) == 2 {
		return part
	}
	for pair := range strings.SplitSeq(part.text, "&") {
		if key, value, hasValue := strings.Cut(pair, "="); v[1].text == "QUERY" && hasValue && key == v[2].text {
			return TextValue(value)
		}
	}
	return Value{}
}
