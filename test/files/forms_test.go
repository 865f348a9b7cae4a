package files_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const (
	header = "at,shop,amount\n"
	rows   = "2024-03-04T10:00:00Z,café,10\n2024-03-04T11:00:00Z,café,5\n2024-03-05T10:00:00Z,north,7\n"
	lines  = `{"at":"2024-03-04T10:00:00Z","shop":"café","amount":10}` + "\n" +
		`{"at":"2024-03-04T11:00:00Z","shop":"café","amount":5}` + "\n" +
		`{"at":"2024-03-05T10:00:00Z","shop":"north","amount":7}` + "\n"
)

var (
	cleanTotals = []string{"2024-03-04 café 15", "2024-03-05 north 7"}
	array       = "[" + strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",") + "]"
)

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func utf16(text string, bom unicode.BOMPolicy) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, bom).NewEncoder().String(text)
	return encoded
}

func TestEveryFormGivesTheCleanResult(t *testing.T) {
	each(t, map[string]string{
		"CSV":                     header + rows,
		"CR line ends":            strings.ReplaceAll(header+rows, "\n", "\r"),
		"a tiny gzip":             zipped(header + rows),
		"a title":                 "Sales, all shops\nExported,2024-03-06\n\n" + header + rows,
		"a sep line":              "sep=;\n" + strings.ReplaceAll(header+rows, ",", ";"),
		"a delimiter ends a row":  header + strings.ReplaceAll(rows, "\n", ",\n"),
		"UTF-16 with tabs":        utf16(strings.ReplaceAll(header+rows, ",", "\t"), unicode.UseBOM),
		"bad bytes in no mapping": "at,shop,amount,note\n" + strings.ReplaceAll(rows, "\n", ",\xe9\n"),
		"JSON lines":              "\ufeff" + strings.ReplaceAll(lines, "\n", "\r\n"),
		"an array":                array,
		"pretty-printed objects":  strings.NewReplacer("{", "{\n  ", ",", ",\n  ", "}", "\n}").Replace(lines),
	}, func(t *testing.T, file string) {
		got := job{files: []string{file}}.everywhere(t)
		assert.Equal(t, outcome{totals: cleanTotals, received: 3}, got)
	})
}

func TestAnAmbiguousFormNamesItsSetting(t *testing.T) {
	windows, _ := charmap.Windows1252.NewEncoder().String(header + rows)
	each(t, map[string]struct{ file, told, setting string }{
		"no header":             {rows, "name the cells with columns", "columns: [at, shop, amount]"},
		"Windows-1252":          {windows, "set its encoding, such as windows-1252", "encoding: windows-1252"},
		"UTF-16 with no mark":   {utf16(header+rows, unicode.IgnoreBOM), "utf-16le", "encoding: utf-16le"},
		"an array in an object": {`{"meta":{"n":[{}]},"data":{"rows":` + array + `}}`, "path: data.rows", "path: data.rows"},
		"an array on each line": {array + "\n[]\n", "format: json", "format: json"},
		"another delimiter":     {strings.ReplaceAll(header+rows, ",", "^"), "delimiter", `delimiter: "^"`},
		"a title like a header": {"Sales,Europe,Final\n" + header + rows, "set header_line", "header_line: 2"},
	}, func(t *testing.T, c struct{ file, told, setting string }) {
		j := job{files: []string{c.file}}
		assert.Positive(t, j.everywhere(t, c.told).rejected)
		j.scanner = c.setting
		assert.Equal(t, cleanTotals, j.everywhere(t).totals)
	})
}

func TestABadRowIsOneRejectedEvent(t *testing.T) {
	each(t, map[string][2]string{
		"text after a quote":    {`2024-03-04T12:00:00Z,"Big" sale,1`, "a quote is not closed, or text follows it"},
		"a quote never closed":  {`2024-03-04T12:00:00Z,"open,1`, "a quote is not closed"},
		"an unquoted thousands": {`2024-03-04T12:00:00Z,north,1,250.00`, "the row has 4 cells, more than the 3"},
		"a short row":           {`2024-03-04T12:00:00Z,north`, "the row has 2 of the 3 cells"},
		"a row of totals":       {`Total,,22`, `timestamp_mapping: cannot use "Total"`},
	}, func(t *testing.T, c [2]string) {
		got := job{files: []string{header + strings.Replace(rows, "\n", "\n"+c[0]+"\n", 1)}}.everywhere(t, c[1])
		assert.NotContains(t, got.told, "catch")
		assert.Equal(t, outcome{totals: cleanTotals, received: 4, rejected: 1, told: got.told}, got)
	})
}

func TestWhatFollowsDamageIsOneRejectedEvent(t *testing.T) {
	cut := func(text string) string { return text[:len(text)-4] }
	each(t, map[string][2]string{
		"a CSV in a cut gzip": {cut(zipped(header + rows)), "the gzip stream is cut short"},
		"lines in a cut gzip": {cut(zipped(lines)), "the gzip stream is cut short"},
		"a broken array":      {strings.Replace(array, "]", `,{"at" 1},{}]`, 1), "the JSON is broken at byte"},
	}, func(t *testing.T, c [2]string) {
		got := job{files: []string{c[0]}}.everywhere(t, c[1])
		assert.Equal(t, outcome{totals: cleanTotals, received: 4, rejected: 1, told: got.told}, got)
	})
}

func TestARunThatReceivedNothingEndsAndWarns(t *testing.T) {
	each(t, map[string][]string{"no file matches": nil, "an empty file": {""}, "only a header": {header}}, func(t *testing.T, files []string) {
		j := job{files: files}
		got := j.run(t)
		assert.Contains(t, got.told, "No event was received")
		assert.Zero(t, got.exitCode)
		if files != nil {
			j.everywhere(t, "o event")
		}
	})
}

func TestTwoColumnsOfOneName(t *testing.T) {
	j := job{files: []string{"at,shop,amount,amount\n" + strings.ReplaceAll(rows, "\n", ",1\n")}}
	assert.Equal(t, cleanTotals, j.everywhere(t, `read as "amount_2"`).totals)
	j.amount = "this.amount_2"
	assert.Equal(t, []string{"2024-03-04 café 2", "2024-03-05 north 1"}, j.run(t).totals)
}

func TestLargeIDsInAnArrayStayApart(t *testing.T) {
	j := job{files: []string{`[{"at":"2024-03-04","shop":9007199254740992,"amount":0.10}, {"at":"2024-03-04","shop":9007199254740993,"amount":1}]`}}
	assert.ElementsMatch(t, []string{"2024-03-04 9007199254740992 0.10", "2024-03-04 9007199254740993 1"}, j.everywhere(t).totals)
}

// Each run reads many files, so that a thousand are tried in a few seconds.
func TestEveryRowOfADamagedFileIsReceived(t *testing.T) {
	each(t, map[string]uint64{"seed 1": 1, "seed 2": 2, "seed 3": 3, "seed 4": 4}, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		var j job
		var all, damaged int
		for range 250 {
			file, itsRows, itsDamaged := damagedFile(random)
			j.files, all, damaged = append(j.files, file), all+itsRows, damaged+itsDamaged
		}
		got := j.run(t)
		assert.Equal(t, all, got.received)
		assert.Positive(t, got.rejected)
		assert.LessOrEqual(t, got.rejected, damaged, "a sound row was rejected")
		assert.Zero(t, got.exitCode)
	})
}

// damagedFile cuts, or puts a stray text into, up to a quarter of its rows.
func damagedFile(random *rand.Rand) (file string, rows, damaged int) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	delimiter := pick(",", ";", "\t")
	row := pick(`{"at":"%s","shop":"%s","amount":%d}`, "%s,%s,%d", "%s,%s,%d", `"%s","%s","%d"`)
	if row[0] != '{' {
		row, file = strings.ReplaceAll(row, ",", delimiter), pick("", "", "Sales\n\n")+strings.ReplaceAll(header, ",", delimiter)
	}
	rows = 4 + random.IntN(30)
	for i := range rows {
		line := fmt.Sprintf(row, fmt.Sprintf("2024-03-04T10:%02d:00Z", i), pick("north", "café"), random.IntN(1000))
		if random.IntN(4) == 0 && damaged < rows/4 {
			at := 2 + random.IntN(len(line)-1)
			line = line[:at] + pick("", line[at:], `"`+line[at:], delimiter+line[at:], delimiter+`"`+line[at:], "\xff"+line[at:], "\x00"+line[at:])
			damaged++
		}
		file += line + pick("\n", "\n", "\n", "\n\n")
	}
	file = strings.ReplaceAll(strings.TrimSuffix(file, pick("", "\n")), "\n", pick("\n", "\r\n", "\r"))
	if random.IntN(4) == 0 {
		file = zipped(file)
	}
	return file, rows, damaged
}
