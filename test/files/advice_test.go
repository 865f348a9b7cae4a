package files_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCellsTakenForNumbers(t *testing.T) {
	t.Parallel()
	file := []string{"at,shop,a,b,status\n2024-03-04,north,10,5,500\n"}
	right := []string{"2024-03-04 north 15"}

	sum := job{files: file, amount: "this.a + this.b"}
	got := sum.everywhere(t, "aggregates.total.mapping", "this.a.number()")
	sum.amount = strings.Replace(got.advice(t, `Write (.*)\.\n`), " and ", " + ", 1)
	assert.Equal(t, right, sum.everywhere(t).totals)

	check := job{files: file, amount: "15", check: "this.status == 500"}
	got = check.everywhere(t, "aggregates.total.check", "this.status.number()")
	check.check = got.advice(t, `Write (.*)\.\n`) + " == 500"
	assert.Equal(t, right, check.everywhere(t).totals)

	check.check = "this.status > 400"
	check.everywhere(t, "add .number()")

	joinedKey := job{files: file, key: "this.a + this.b", amount: "this.a"}
	assert.Equal(t, []string{"2024-03-04 105 10"}, joinedKey.everywhere(t).totals)
}

func TestAFieldGoneFromTheNextFile(t *testing.T) {
	t.Parallel()
	got := job{files: []string{header + rows, "at,store,amount\n" + rows, header + rows}}.everywhere(t, `every earlier event had this.shop, and no event of "events-2" has it`)
	assert.NotContains(t, got.told, "misspelt")

	sparse := lines + `{"at":"2024-03-05","amount":1}`
	job{files: []string{sparse, `{"at":"2024-03-05","amount":1}`}}.everywhere(t)
}

func TestADotInAName(t *testing.T) {
	t.Parallel()
	j := job{files: []string{"at,shop.name,amount\n" + rows}, key: "this.shop.name"}
	got := j.everywhere(t, "with a dot in its name")
	assert.NotContains(t, got.told, "misspelt")
	j.key = got.advice(t, `write (this\..*")`)
	assert.Equal(t, cleanTotals, j.everywhere(t).totals)
}

func TestTwoUnicodeFormsOfAKey(t *testing.T) {
	t.Parallel()
	j := job{files: []string{header + strings.Replace(rows, "é", "e\u0301", 1)}}
	got := j.everywhere(t, "decomposed Unicode form")
	assert.Len(t, got.totals, 3, "keys stay as they are")
	j.key = "this.shop" + got.advice(t, `add (\.replace_all.*) to the mapping`)
	assert.Equal(t, cleanTotals, j.everywhere(t).totals)
}

func TestStampsWithALikelierReading(t *testing.T) {
	each(t, map[string][]string{
		"133540200600000000": {"1974-03-26 north 1"},
		"638451432600000000": {"1990-03-26 north 1"},
		"2024030410":         nil, // As seconds, it is too far in the future.
		"45355.42":           nil,
	}, func(t *testing.T, asRead []string) {
		stamp := t.Name()[strings.IndexByte(t.Name(), '/')+1:]
		j := job{files: []string{header + stamp + ",north,1\n"}}
		got := j.run(t)
		assert.Equal(t, asRead, got.totals)
		advice := got.advice(t, `for that, set (timestamp_format: [\w"%]+)`)
		assert.Contains(t, j.report(t, new(any), "tune").told, advice)
		assert.Contains(t, j.report(t, new(any), "reconcile").told, advice)
		j.fields = advice
		assert.Equal(t, []string{"2024-03-04 north 1"}, j.everywhere(t).totals)
	})
}

func TestAStampThatLostItsDigits(t *testing.T) {
	t.Parallel()
	job{files: []string{header + "1.70955E+12,north,1\n"}}.everywhere(t, "has lost digits", "may be off by 1h23m20s")
	job{files: []string{header + "1.709546460123E+12,north,1\n"}}.everywhere(t)
}

func TestMonthAndMinuteSwapped(t *testing.T) {
	t.Parallel()
	j := job{files: []string{header + "2024-03-04 10:05:00,north,1\n"}, fields: `timestamp_format: "%Y-%M-%d %H:%m:%S"`}
	got := j.everywhere(t, "%m is the month and %M the minute")
	j.fields = "timestamp_format: " + got.advice(t, `should probably be (".*")`)
	assert.Equal(t, []string{"2024-03-04 north 1"}, j.everywhere(t).totals)
}

func TestAMappingThatIgnoresTheZone(t *testing.T) {
	each(t, map[string]string{"strptime": `.ts_strptime("%d/%m/%Y %H:%M")`, "a Go layout": `.ts_parse("02/01/2006 15:04")`}, func(t *testing.T, call string) {
		j := job{files: []string{header + "03/03/2024 22:00,north,1\n"}, stamp: "this.at" + call, fields: "timestamp_timezone: America/New_York"}
		got := j.everywhere(t, "timestamp_timezone (America/New_York) is ignored")
		j.stamp, j.fields = "", j.fields+"\n    "+got.advice(t, `set (timestamp_format: ".*")`)
		assert.Equal(t, []string{"2024-03-04 north 1"}, j.everywhere(t).totals)
	})
}

func TestAdviceOnAmountsKeepsTheirSign(t *testing.T) {
	each(t, map[string]string{"brackets": "(3.10)", "a minus at the end": "3.10-", "a typographic minus": "−3.10", "with a currency": "($3.10)"}, func(t *testing.T, amount string) {
		for _, file := range []string{
			header + "2024-03-04,north,10\n2024-03-04,north,\n2024-03-04,north," + amount + "\n",
			`{"at":"2024-03-04","shop":"north","amount":10}` + "\n" + `{"at":"2024-03-04","shop":"north"}` + "\n" +
				`{"at":"2024-03-04","shop":"north","amount":` + strconv.Quote(amount) + "}",
		} {
			j := job{files: []string{file}, amount: "this.amount"}
			got := j.everywhere(t, "negative")
			for range 1 + strings.Count(amount, "$") {
				j.amount += got.advice(t, `(?:add|with) (\.\w+\(.*"\))`)
				got = j.run(t)
			}
			assert.Equal(t, outcome{totals: []string{"2024-03-04 north 6.90"}, received: 3}, got)
		}
	})
}

func TestAProcessorThatSawAChunk(t *testing.T) {
	t.Parallel()
	j := job{files: []string{lines}, inputOptions: `processors: [ mapping: 'root = if this.amount < 6 { deleted() }' ]`}
	got := j.run(t)
	assert.Contains(t, got.told, "it saw a chunk of many lines")
	assert.Contains(t, got.told, "event_window's filter")
	assert.NotContains(t, got.told, "catch")
	assert.Empty(t, got.totals)

	j.inputOptions, j.fields = "", "filter: this.amount >= 6"
	assert.Equal(t, outcome{totals: []string{"2024-03-04 café 10", "2024-03-05 north 7"}, received: 3}, j.everywhere(t))
}

func TestAFileThatIsReadAgain(t *testing.T) {
	t.Parallel()
	const state = "state: { directory: state }\n    "
	j := job{files: []string{header + rows}, fields: state, directory: t.TempDir()}
	assert.Empty(t, j.run(t).told)
	got := j.run(t)
	assert.Contains(t, got.told, `The file "events-1" is being read again`)

	j.files[0] = header + "2024-03-06,north,1\n"
	assert.Empty(t, j.run(t).told, "another file of the same name")

	j = job{files: []string{header + rows}, fields: state + got.advice(t, `add (dedupe: \{.*\})`), directory: t.TempDir()}
	assert.Empty(t, j.run(t).told)
	j.fields += "\n    emit: { on_shutdown: flush }"
	assert.Equal(t, outcome{totals: cleanTotals, received: 3}, j.run(t))
}

func TestANewFileThatLineNumbersTakeForAnOldOne(t *testing.T) {
	t.Parallel()
	const fields = "state: { directory: state }\n    dedupe: { offset_mapping: root = @line_number, partition_mapping: root = @path }"
	j := job{files: []string{header + rows}, fields: fields, directory: t.TempDir()}
	assert.Empty(t, j.run(t).told)
	j.files[0] += "2024-03-06,north,1\n"
	assert.Empty(t, j.run(t).told, "the file has grown")
	j.files[0] = header + "2024-03-07,north,1\n"
	assert.Contains(t, j.run(t).told, `The file "events-1" starts with another event than it did before`)
}

func TestARowOfTotalsIsNotBlamedOnTheFormat(t *testing.T) {
	t.Parallel()
	j := job{files: []string{header + rows + "Total,,22\n"}}
	assert.Equal(t, cleanTotals, j.everywhere(t, "if its row is a total").totals)
}

func TestAMatchOfACellWithANumber(t *testing.T) {
	t.Parallel()
	j := job{files: []string{header + rows}, fields: `filter: "match this.amount { 0 => false, _ => true }"`}
	j.everywhere(t, "Write this.amount.number()")
}
