package eventfile

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// read gives each line that is not blank after its number, and for a chunk that failed, a ! and the cause.
func read(t testing.TB, file io.Reader, options Options) []string {
	t.Helper()
	r, err := NewReader(file, options)
	require.NoError(t, err)
	return drain(t, r)
}

func drain(t testing.TB, r *Reader) (lines []string) {
	for {
		chunk, err := r.Next()
		if err != nil {
			require.Equal(t, io.EOF, err)
			return lines
		}
		if chunk.Err != nil {
			require.NotContains(t, string(chunk.Text), "\n")
			require.False(t, isBlank(chunk.Text))
			lines = append(lines, fmt.Sprint(chunk.FirstLine, " ! ", chunk.Err))
			continue
		}
		for i, line := range strings.Split(string(chunk.Text), "\n") {
			if line = strings.TrimSpace(line); line != "" {
				lines = append(lines, fmt.Sprint(chunk.FirstLine+int64(i), " ", line))
			}
		}
	}
}

// assertReads takes the start of each line that it expects.
func assertReads(t *testing.T, file string, options Options, want ...string) {
	t.Helper()
	got := read(t, strings.NewReader(file), options)
	for i := range min(len(got), len(want)) {
		if strings.HasPrefix(got[i], want[i]) {
			got[i] = want[i]
		}
	}
	assert.Equal(t, want, got, "%.200q", file)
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
	const pretty = "{\n  \"t\": \"1\",\n  \"k\": \"é, \\\"x\\\"\"\n}"
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"JSON":                  {first + "\n" + second + "\n", at(1, 2)},
		"JSON with gaps":        {"\n " + first + "\n\n" + second, at(2, 4)},
		"an array":              {"[" + first + ", " + second + "]\n", at(1, 2)},
		"a pretty array":        {"[\n" + pretty + ",\n" + second + "\n]", at(1, 2)},
		"pretty values":         {pretty + "\n\n" + second, at(1, 2)},
		"values on one line":    {first + second, at(1, 2)},
		"commas":                {"t,k\n1," + cell + "\n2,\n", at(2, 3)},
		"semicolons":            {"t;k\n1;" + cell + "\n2;", at(2, 3)},
		"tabs":                  {"t\tk\n1\t" + cell + "\n2\t\n", at(2, 3)},
		"bars":                  {"t|k\n1|" + cell + "\n2|\n", at(2, 3)},
		"spaces":                {" t , k \n 1 , " + cell + "  \n2, \n", at(2, 3)},
		"a title":               {"Orders, all regions, June\nt\n\n;\nt;k\n1;" + cell + "\n2;\n", at(6, 7)},
		"a title of two cells":  {"Orders, June\nt,k\n1," + cell + "\n2,\n", at(3, 4)},
		"a padded title":        {"Orders,\n,\nt,k\n1," + cell + "\n2,\n", at(4, 5)},
		"a title in brackets":   {"[Orders]\nt,k\n1," + cell + "\n2,\n", at(3, 4)},
		"labels and values":     {"Account,Main\n\nFrom,2026-03-01\nOwner:,Sales\nt,k\n1," + cell + "\n2,\n", at(6, 7)},
		"a stated delimiter":    {"sep=^\nt^k\n1^" + cell + "\n2^\n", at(3, 4)},
		"empty rows":            {"t,k\n,\n1," + cell + "\n\n  \n,,,\n2,\n,\n", at(3, 7)},
		"trailing columns":      {"t,k,,\n1," + cell + ",,\n2,,,\n", at(2, 3)},
		"a delimiter ends rows": {"t,k\n1," + cell + ",\n2,,\n", at(2, 3)},
	} {
		windows, err := charmap.Windows1252.NewEncoder().String(c.text)
		require.NoError(t, err)
		for spelling, file := range map[string]struct{ text, encoding string }{
			"plain":          {text: c.text},
			"BOM":            {"\ufeff" + c.text, "windows-1252"},
			"CRLF":           {text: strings.ReplaceAll(c.text, "\n", "\r\n")},
			"CR":             {text: strings.ReplaceAll(c.text, "\n", "\r")},
			"gzip":           {text: zipped(c.text[:5]) + zipped(c.text[5:])},
			"UTF-16LE":       {text: utf16(c.text, unicode.LittleEndian, unicode.UseBOM)},
			"UTF-16BE":       {text: zipped(utf16(c.text, unicode.BigEndian, unicode.UseBOM))},
			"UTF-16, no BOM": {utf16(c.text, unicode.LittleEndian, unicode.IgnoreBOM), "utf-16le"},
			"Windows-1252":   {windows, "windows-1252"},
		} {
			options := Options{Encoding: file.encoding}
			assert.Equal(t, c.want, read(t, strings.NewReader(file.text), options), "%s, %s", name, spelling)
			assert.Equal(t, c.want, read(t, iotest.OneByteReader(strings.NewReader(file.text)), options), "%s, %s, a byte at a time", name, spelling)
		}
	}
}

func TestTheHeaderIsFoundByShape(t *testing.T) {
	for file, want := range map[string]string{
		"t\n1\n2\n":                       `2 {"t":"1"}`,
		"t;v\n1,5;12,50\n2,5;13,50\n":     `2 {"t":"1,5","v":"12,50"}`,
		"t,2024,2025\n1,2,3\nTotal,x,3\n": `2 {"t":"1","2024":"2","2025":"3"}`,
		",t,k\n0,1,a\n1,2,b\n":            `2 {"":"0","t":"1","k":"a"}`,
		"k,name\na,b\nc,d\n":              `2 {"k":"a","name":"b"}`,
		"t,k\nsoon,a\n2,b\n":              `2 {"t":"soon","k":"a"}`,
		"[t],[k]\n1,a\n":                  `2 {"[t]":"1","[k]":"a"}`,
		"t,k\n1,a;b;c;d\n2,e;f;g;h\n":     `2 {"t":"1","k":"a;b;c;d"}`,

		"1,a,5\nsoon,b,6\n3,c,7\n":                    "1 1,a,5",
		"Starting\n10:00:01 a line\n10:00:02 another": "1 Starting",
		"[10:00:01] a, b\n[10:00:02] c, d\n":          "1 [10:00:01] a, b",
		"[1,\"a\"]\n[2,\"b\"]\n":                      `1 [1,"a"]`,
		"{\"t\":1},\n{\"t\":2}\n":                     `1 {"t":1},`,
		"a log, first\n{\"t\":1,\"k\":2}\n":           "1 a log, first",
		"{\"t\":\n{\"t\":1}\n{\"t\":2}\n":             `1 {"t":`,
	} {
		got := read(t, strings.NewReader(file), Options{})
		require.NotEmpty(t, got, file)
		assert.Equal(t, want, got[0], file)
	}
	for _, empty := range []string{"", "\n\n", "t,k\n", "[]", "[ ]\n", zipped("")} {
		assertReads(t, empty, Options{})
		assertReads(t, strings.Trim(empty, "[]"), Options{Format: CSV})
	}
}

func TestSettingsOverrideTheGuess(t *testing.T) {
	assertReads(t, "a,b\nc,d", Options{Format: Lines}, "1 a,b", "2 c,d")
	assertReads(t, "{a}\n1", Options{Format: CSV}, `2 {"{a}":"1"}`)
	assertReads(t, "k\na\nb", Options{Format: CSV}, `2 {"k":"a"}`, `3 {"k":"b"}`)
	assertReads(t, "[{}]\n[1,2]", Options{Format: JSON}, "1 {}", "2 1", "3 2")
	assertReads(t, "a;b\nc;d\ne;f", Options{HeaderLine: 2}, `3 {"c":"e","d":"f"}`)
	assertReads(t, "t§k\n1§a\n2§b\n", Options{Delimiter: "§"}, `2 {"t":"1","k":"a"}`, `3 {"t":"2","k":"b"}`)
	assertReads(t, "1;a,b\n2;c", Options{Columns: []string{"t", "k"}}, `1 {"t":"1","k":"a,b"}`, `2 {"t":"2","k":"c"}`)
	assertReads(t, "x\ty\n1\ta", Options{Columns: []string{"t", "k"}, HeaderLine: 1, Delimiter: "tab"}, `2 {"t":"1","k":"a"}`)
	assertReads(t, "1,a\n2,b", Options{Format: CSV}, "1 ! no CSV header", "2 ! no CSV header")
	assertReads(t, "t,k\n1,a", Options{HeaderLine: 7}, "3 ! header_line is 7, and the file ends at line 2")

	for want, options := range map[string]Options{
		`format "xml"`: {Format: "xml"}, `delimiter ";;"`: {Delimiter: ";;"}, "counts from 1": {HeaderLine: -1},
		`encoding "ansi"`: {Encoding: "ansi"}, "path is for": {Path: "a", Format: CSV}, "for format csv": {Format: JSON, HeaderLine: 1},
	} {
		_, err := NewReader(nil, options)
		assert.ErrorContains(t, err, want)
	}
}

func TestABadRowIsRejectedAlone(t *testing.T) {
	const before, after = `2 {"t":"1","k":"a","v":"5"}`, `4 {"t":"3","k":"c","v":"7"}`
	for row, want := range map[string]string{
		`2,"Big" sale,6`: "3 ! a quote is not closed",
		`2,"open,6`:      "3 ! a quote is not closed",
		`2,5" nail,6`:    `3 {"t":"2","k":"5\" nail","v":"6"}`,
		`2,b,1,250.00`:   "3 ! the row has 4 cells, more than the 3 that the header on line 1 names",
		`2,1,250.00,`:    "3 ! the row has 4 cells",
		`2,b`:            "3 ! the row has 2 of the 3 cells",
	} {
		assertReads(t, "t,k,v\n1,a,5\n"+row+"\n3,c,7\n", Options{}, before, want, after)
	}
	assertReads(t, "t,k,v\n1,\"open,5\n2,b,6\n3,5\",7\n", Options{}, "2 ! a quote", `3 {"t":"2"`, `4 {"t":"3"`)
	assertReads(t, "t,k,v\n1,\"a\nb, c, d\",5\n2,\"e\nf\",6,7\n3,c,7", Options{}, `2 {"t":"1","k":"a\u000ab, c, d"`, "4 ! the row has 4", `6 {"t":"3"`)
	assertReads(t, "t,v,\n1,5,\n2,1,250,\n", Options{}, `2 {"t":"1","v":"5"}`, "3 ! the row has 4 cells")
}

func TestColumnsOfOneNameAreNumbered(t *testing.T) {
	var warnings []string
	options := Options{Warn: func(warning string) { warnings = append(warnings, warning) }}
	assertReads(t, "v,v,v_3,v\n1,2,3,4", options, `2 {"v":"1","v_2":"2","v_3":"3","v_4":"4"}`)
	require.Len(t, warnings, 2)
	assert.Contains(t, warnings[0], `"v_2"`)
}

func TestJSONDocuments(t *testing.T) {
	const document = `{"about":{"items":[0]},"data":{"n":[[]],"items":[{"id":9007199254740993},1.10]},"more":{}}`
	assertReads(t, document+"\n"+document, Options{Path: "data.items"}, `1 {"id":9007199254740993}`, "2 1.10", `3 {"id"`, "4 1.10")
	assertReads(t, `[0,{"a.b":[1]}]`, Options{Path: "1.a.b"}, "1 1")
	assertReads(t, document, Options{Path: "data.rows"}, `1 ! path: the document has no "data.rows": the fields there are "n, items"`)
	assertReads(t, `[{"a":1},{"a":2 3},{"a":4}]`, Options{}, `1 {"a":1}`, "2 ! the JSON is broken at byte 17")
	assertReads(t, `[{"a":1},{"a"`, Options{}, `1 {"a":1}`, "2 ! the JSON is broken")
	assertReads(t, `[{"a":1}`, Options{}, `1 {"a":1}`, "2 ! the JSON is broken")
	assertReads(t, "{\n \"a\": 1,\n}\n{\n \"a\": 2\n{\n \"a\": \"\xe9\"\n}\n{", Options{},
		"1 ! the value is not JSON", "2 ! the value is not JSON", "3 {\"a\":\"\xe9\"}", "4 ! the value is not JSON")
}

func TestLinesKeepTheirNumbersAcrossChunks(t *testing.T) {
	const rows = 40_000
	got := read(t, strings.NewReader("t,k\n"+strings.Repeat("1,\"a\nb\"\n", rows)), Options{})
	require.Len(t, got, rows)
	assert.Equal(t, fmt.Sprint(2*rows, ` {"t":"1","k":"a\u000ab"}`), got[rows-1])

	got = read(t, strings.NewReader("t,k\n1,\"open\n"+strings.Repeat("2,some text\n", rows)), Options{})
	require.Len(t, got, rows+1)
	assert.Equal(t, fmt.Sprint(rows+2, ` {"t":"2","k":"some text"}`), got[rows])

	long := `{"t":"` + strings.Repeat("x", 3*ChunkBytes) + `"}`
	got = read(t, strings.NewReader(strings.Repeat("{\"t\":1}\n", rows)+long+"\n{}"), Options{})
	assert.Equal(t, []string{fmt.Sprint(rows+1, " ", long), fmt.Sprint(rows+2, " {}")}, got[rows:])
}

// repeated is a text again and again, up to a size.
func repeated(text string, size int) io.Reader {
	block := strings.Repeat(text, (64<<10)/len(text))
	blocks := make([]io.Reader, size/len(block))
	for i := range blocks {
		blocks[i] = strings.NewReader(block)
	}
	return io.MultiReader(blocks...)
}

func TestWhatEndsAFileIsOneRejectedEvent(t *testing.T) {
	for _, text := range []string{"{}\n{}\n", "t,k\n1,a\n2,b\n", "[{},{}]"} {
		whole := zipped(text)
		got := read(t, strings.NewReader(whole[:len(whole)-4]), Options{})
		require.Len(t, got, 3)
		assert.Contains(t, got[2], "the gzip stream is cut short")
	}
	assertReads(t, "\x1f\x8b", Options{}, "1 ! could not read the file from line 1 on: the gzip stream")
	assertReads(t, "PK\x03\x04", Options{}, "1 ! could not read the file from line 1 on: it is a zip")
	got := read(t, io.MultiReader(strings.NewReader(`[1,"`), repeated("x", 2*MaxLineBytes)), Options{Format: JSON})
	assert.Equal(t, []string{"1 1", "2 ! could not read the file from value 2 on: " + errLongValue.Error()}, got)
}

func TestNoEventWaitsOnASlowPipe(t *testing.T) {
	for written, options := range map[string]Options{
		"{\"t\":\"1\"}\n": {}, "{\n\"t\":\"1\"}\n": {Format: JSON}, "t\n1\n": {Format: CSV, Delimiter: ",", HeaderLine: 1},
	} {
		file, writer := io.Pipe()
		go func() { _, _ = io.WriteString(writer, written) }()
		r, err := NewReader(file, options)
		require.NoError(t, err)
		chunk, err := r.Next()
		require.NoError(t, err)
		assert.Equal(t, []string{`{"t":"1"}`, ""}, strings.Split(string(chunk.Text), "\n"))
	}
}

func TestMemoryDoesNotGrowWithTheFile(t *testing.T) {
	const size, event = 16 << 20, `{"t":1700000000,"k":"a key of some length"},`
	for path, file := range map[string]io.Reader{
		"":     io.MultiReader(strings.NewReader("t,k\n"), repeated("1700000000,a key of some length\n", size)),
		"rows": io.MultiReader(strings.NewReader(`{"skipped":[`), repeated(event, size), strings.NewReader(`0],"rows":[`), repeated(event, size), strings.NewReader("0]}")),
	} {
		r, err := NewReader(file, Options{Path: path})
		require.NoError(t, err)
		for total := 0; total < size*9/10; {
			chunk, err := r.Next()
			require.NoError(t, err)
			total += len(chunk.Text)
		}
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		assert.Less(t, memory.HeapAlloc, uint64(size/3))
		runtime.KeepAlive(r)
	}
}

func FuzzCSVBecomesJSONOnRisingLines(f *testing.F) {
	for _, seed := range []string{"t,k\n1,\"a\nb\"\n", "x\n\nt;k\r\n;\r\n1;\\\x00", zipped("t\tk\n1\t2"), "\xff\xfet\x00\n\x001\x00", "t\r1\r2", "[{}, {\n}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		assert.Equal(t, read(t, strings.NewReader(file), Options{}), read(t, iotest.OneByteReader(strings.NewReader(file)), Options{}))
		var numbers []int
		for _, line := range read(t, strings.NewReader(file), Options{Format: CSV}) {
			prefix, object, _ := strings.Cut(line, " ")
			var number int
			require.NoError(t, json.Unmarshal([]byte(prefix), &number))
			if !strings.HasPrefix(object, "!") {
				require.NoError(t, json.Unmarshal([]byte(object), &map[string]string{}), object)
			}
			numbers = append(numbers, number)
		}
		assert.True(t, slices.IsSorted(numbers))
	})
}

func FuzzPlainRowsAgreeWithTheParser(f *testing.F) {
	for _, seed := range []string{"1,a\n2,b\r\n", "\"1\",\"a,b\"\n\"\",é\u00a0\n,\n", "1,a,\n2,b,\n3,c,d\n", " 1,a\"\n\"2\"x,\\\n3,b\r4\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rows string) {
		readWith := func(plain plainRows) []string {
			r := newCSVReader(NewLineReader(strings.NewReader("t,k\n0,z\n"+rows), ChunkBytes), table{",", 1}, &Options{})
			r.plain = plain
			return drain(t, &Reader{next: r.next})
		}
		assert.Equal(t, readWith(newPlainRows("none of them")), readWith(newPlainRows(",")))
	})
}
