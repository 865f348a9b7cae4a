package eventfile

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

// read gives each line that is not blank, after its number.
func read(file io.Reader, format Format) (lines []string, err error) {
	r, err := NewReader(file, Options{Format: format, Wanted: func(name string) bool { return name == "t" }})
	for err == nil {
		var chunk Chunk
		chunk, err = r.Next()
		for i, line := range strings.Split(string(chunk.Text), "\n") {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, fmt.Sprint(chunk.FirstLine+int64(i), " ", line))
			}
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return lines, err
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func utf16(text string, order unicode.Endianness, bom unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
	return encoded
}

func TestEverySpellingGivesTheSameEvents(t *testing.T) {
	const first, second = `{"t":"1","k":"é, \"x\""}`, `{"t":"2","k":""}`
	at := func(a, b int) []string { return []string{fmt.Sprint(a, " ", first), fmt.Sprint(b, " ", second)} }
	const cell = `"é, ""x"""`
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"JSON":             {first + "\n" + second + "\n", at(1, 2)},
		"JSON with gaps":   {"\n " + first + "\n\n" + second, at(2, 4)},
		"commas":           {"t,k\n1," + cell + "\n2,\n", at(2, 3)},
		"semicolons":       {"t;k\n1;" + cell + "\n2;", at(2, 3)},
		"tabs":             {"t\tk\n1\t" + cell + "\n2\t\n", at(2, 3)},
		"bars":             {"t|k\n1|" + cell + "\n2|\n", at(2, 3)},
		"spaces":           {" t , k \n 1 , " + cell + "\n2, \n", at(2, 3)},
		"a title":          {"Orders, all regions, June\nt\n\n;\nt;k\n1;" + cell + "\n2;\n", at(6, 7)},
		"empty rows":       {"t,k\n,\n1," + cell + "\n\n  \n,,,\n2,\n,\n", at(3, 7)},
		"trailing columns": {"t,k,,\n1," + cell + ",,\n2,,,\n", at(2, 3)},
	} {
		for encoding, text := range map[string]string{
			"plain": c.text, "BOM": "\ufeff" + c.text, "CRLF": strings.ReplaceAll(c.text, "\n", "\r\n"), "CR": strings.ReplaceAll(c.text, "\n", "\r"),
			"gzip":           zipped(c.text[:5]) + zipped(c.text[5:]),
			"UTF-16LE":       utf16(c.text, unicode.LittleEndian, unicode.UseBOM),
			"UTF-16BE":       zipped(utf16(c.text, unicode.BigEndian, unicode.UseBOM)),
			"UTF-16, no BOM": utf16(c.text, unicode.LittleEndian, unicode.IgnoreBOM),
		} {
			got, err := read(iotest.OneByteReader(strings.NewReader(text)), Auto)
			require.NoError(t, err, "%s, %s", name, encoding)
			assert.Equal(t, c.want, got, "%s, %s", name, encoding)
		}
	}
}

func TestLinesKeepTheirNumbersAcrossChunks(t *testing.T) {
	const rows = 40_000
	got, err := read(strings.NewReader("t,k\n"+strings.Repeat("1,\"a\nb\"\n", rows)), Auto)
	require.NoError(t, err)
	require.Len(t, got, rows)
	assert.Equal(t, fmt.Sprint(2*rows, ` {"t":"1","k":"a\u000ab"}`), got[rows-1])

	long := `{"t":"` + strings.Repeat("x", 3*chunkBytes) + `"}`
	got, err = read(strings.NewReader(strings.Repeat("{\"t\":1}\n", rows)+long+"\n{}"), Auto)
	require.NoError(t, err)
	assert.Equal(t, []string{fmt.Sprint(rows+1, " ", long), fmt.Sprint(rows+2, " {}")}, got[rows:])
}

type endless byte

func (e endless) Read(out []byte) (int, error) {
	return copy(out, bytes.Repeat([]byte{byte(e)}, len(out))), nil
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	whole := zipped(strings.Repeat("{}\n", 1000))
	for want, file := range map[string]io.Reader{
		"line 3 has 3 cells, and the header has 2": strings.NewReader("t,k\n1,2\n3,12,50\n"),
		"line 2 has 1 cells":                       strings.NewReader("t,k\n1\n"),
		"line 3: extraneous or missing \"":         strings.NewReader("title\nt,k\n1,\"open\n2,b\n"),
		`two columns are named "t"`:                strings.NewReader("t,k,t\n1,2,3\n"),
		"gzip stream is cut short":                 strings.NewReader(whole[:len(whole)-4]),
		"spreadsheet":                              strings.NewReader("PK\x03\x04"),
		"line 2 is over the limit":                 io.MultiReader(strings.NewReader("{}\n"), endless('x')),
		"each quote must be closed":                io.MultiReader(strings.NewReader("t,k\n1,\""), endless('x')),
	} {
		_, err := read(file, Auto)
		assert.ErrorContains(t, err, want)
	}
}

func TestFormatOverridesTheGuess(t *testing.T) {
	got, err := read(strings.NewReader("a,b\nc,d"), Lines)
	require.NoError(t, err)
	assert.Equal(t, []string{"1 a,b", "2 c,d"}, got)
	got, err = read(strings.NewReader("{a}\nb"), CSV)
	require.NoError(t, err)
	assert.Equal(t, []string{`2 {"{a}":"b"}`}, got)
}

func FuzzCSVBecomesJSONOnRisingLines(f *testing.F) {
	for _, seed := range []string{"t,k\n1,\"a\nb\"\n", "x\n\nt;k\r\n;\r\n1;\\\x00", zipped("t\tk\n1\t2"), "\xff\xfet\x00\n\x001\x00", "t\r1\r2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		_, _ = read(strings.NewReader(file), Auto)
		lines, _ := read(strings.NewReader(file), CSV)
		var numbers []int
		for _, line := range lines {
			prefix, object, _ := strings.Cut(line, " ")
			var number int
			require.NoError(t, json.Unmarshal([]byte(prefix), &number))
			require.NoError(t, json.Unmarshal([]byte(object), &map[string]string{}), object)
			numbers = append(numbers, number)
		}
		assert.True(t, slices.IsSorted(numbers))
	})
}
