package reconcile

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/replay/replaytest"
)

// The first window of replaytest.At.
const first = "2025-06-15 15:06:40"

func audited(t *testing.T, fields, events, theirs, tolerance string, renames ...string) (*report, error) {
	t.Helper()
	log := replaytest.Capture(t, fields, events)
	c, err := compare(log, nil, func(string) {})
	require.NoError(t, err)
	options := &againstOptions{file: replaytest.File("report", theirs), timeFormat: "auto"}
	options.tolerance, err = parseTolerance(tolerance)
	require.NoError(t, err)
	options.renames, err = parseRenames(renames, log.Settings.Names)
	if err != nil {
		return nil, err
	}
	return c.against(options, func(string) {})
}

func TestEveryFormOfARightReportIsEqual(t *testing.T) {
	events := strings.ReplaceAll(replaytest.At(1, 2), "1.50", "625.25")
	for name, theirs := range map[string]string{
		"plain":             "window_start,key,n,sum\n" + first + ",a,2,1250.50\n",
		"a spreadsheet's":   "\ufeffSales\r\n\r\nWindow Start,Key,N,Sum\r\n" + first + `,a,2,"$1,250.50"` + "\r\nTotal,,2,1250.5\r\n",
		"a decimal comma":   "window_start;key;n;sum\n" + first + ";a;2;1.250,50\n",
		"the event's field": "window_start,k,n\n" + first + ",a,2\n",
		"an inclusive end":  "window_start,window_end,key,n\n" + first + ",2025-06-15 15:06:49,a,2\n",
		"only the end":      "window_end,key,n\n2025-06-15T17:06:50+02:00,a,2\n",
		"rows of zeros":     "window_start,key,n,sum\n" + first + ",a,2,1250.5\n" + first + ",b,0,0\n",
		"a JSON array":      "[\n  {\n" + `"window_start": "` + first + `", "key": "a", "n": 2` + "\n  }\n]",
		"JSON lines":        `{"window_start":1750000000000,"key":"a","n":2,"sum":"1250.5"}`,
	} {
		r, err := audited(t, tumbling, events, theirs, "0")
		require.NoError(t, err, name)
		assert.Empty(t, r.Differences, name)
		assert.Contains(t, r.verdict(), "Equal", name)
	}
}

func TestAKeyOfSeveralParts(t *testing.T) {
	events := strings.ReplaceAll(replaytest.At(1), `"v"`, `"shop":7,"v"`)
	for _, c := range []struct {
		mapping, header, cells string
		renames                []string
	}{
		{"[this.k, this.shop]", "x,y", "a,7", []string{"key=x", "y"}},
		{"[this.k, this.shop]", "y,x", "7.0,a", []string{"key=x", "key=y"}},
		{"[this.k.lowercase(), this.shop]", "shop,k", "7,a", nil},
		{"[this.k, this.shop]", "key", `"[""a"", 7]"`, nil},
		{`{"z": this.k, "b": this.shop}`, "z,b", "a,7", nil},
		{"[this.k, this.absent]", "k,absent", "a,NULL", nil},
	} {
		fields := strings.Replace(tumbling, "root = this.k", "'root = "+c.mapping+"'", 1)
		r, err := audited(t, fields, events, "window_start,n,"+c.header+"\n"+first+",1,"+c.cells+"\n", "0", c.renames...)
		require.NoError(t, err, c)
		assert.Empty(t, r.Differences, c)
	}
}

func TestEachRowSaysWhichSideTheEventsSupport(t *testing.T) {
	const second = "2025-06-15 15:06:50,a,1,1.5\n"
	for row, want := range map[string]string{"2,3": "report", "9,3": "neither"} {
		r, err := audited(t, tumbling, replaytest.At(1, 12, 3), "window_start,key,n,sum\n"+first+",a,"+row+"\n"+second, "0")
		require.NoError(t, err)
		require.Len(t, r.Differences, 1)
		assert.Equal(t, want, r.Differences[0].Supports)
		assert.EqualValues(t, 3, r.Differences[0].Events[0].Line)
		assert.Equal(t, want == "report", r.Differences[0].Explained)
		assert.Nil(t, r.Against.Cause)
	}
	r, err := audited(t, tumbling, replaytest.At(1, 12, 3), "window_start,key,n,sum\n"+first+",a,1,1.5\n"+second, "0")
	require.NoError(t, err)
	assert.Zero(t, r.Differing)
	assert.Contains(t, strings.Join(r.Notes, ""), "both differ from the batch answer")
}

func TestTolerance(t *testing.T) {
	for _, c := range []struct {
		row, tolerance, cause string
		differing             int
	}{
		{"2,3.0000000000000004", "0", "With --tolerance 0.000000001 it is the batch answer", 1},
		{"2,3.0000000000000004", "0.000000001", "", 0},
		{"2,3.03", "1%", "", 0},
		{"2,3.04", "1%", "", 1},
		{"3,3", "5", "", 1},
	} {
		r, err := audited(t, tumbling, replaytest.At(1, 2), "window_start,key,n,sum\n"+first+",a,"+c.row, c.tolerance)
		require.NoError(t, err)
		assert.Equal(t, c.differing, r.Differing, c)
		if c.cause != "" {
			assert.Contains(t, r.verdict(), c.cause)
		}
	}
}

// Any cut of any kind of window is found, also from a report with no count to steer by.
func TestEveryCutoffIsFound(t *testing.T) {
	events := replaytest.Disorderly(7, 300)
	for _, window := range []string{"{size: 10s}", "{type: sliding, size: 6s, slide: 2s}", "{type: cumulative, size: 6s, step: 2s}", "{type: session, gap: 2s}"} {
		for _, aggregate := range []string{"count", "sum, mapping: root = this.t % 1000 - 400", "avg, mapping: root = this.t % 1000"} {
			fields := "key_mapping: root = this.k, watermark: {max_out_of_orderness: 1h}, window: " + window + ", aggregates: [{name: x, type: " + aggregate + "}]"
			for _, kept := range []int{90, 215, 298} {
				theirs := reconciled(t, replaytest.Capture(t, fields, replaytest.Disorderly(7, kept))).batch
				r, err := audited(t, fields, events, theirs, "0")
				require.NoError(t, err)
				require.NotNil(t, r.Against.Cause, "%s, %d", fields, kept)
				assert.Equal(t, "cutoff", r.Against.Cause.Kind)
				assert.Zero(t, r.Unexplained, "%s, %d", fields, kept)
			}
		}
	}
}

func TestAJobThatRunsSoonAfterEachWindow(t *testing.T) {
	var events strings.Builder
	for _, e := range [][2]string{{"01", "01"}, {"02", "12"}, {"11", "13"}, {"03", "16"}, {"12", "22"}, {"13", "29"}} {
		events.WriteString(`{"t":17500000` + e[0] + `000,"at":17500000` + e[1] + `000,"k":"a","v":1}` + "\n")
	}
	fields := strings.Replace(tumbling, "0s}", "1h, arrival_mapping: root = this.at}", 1)
	r, err := audited(t, fields, events.String(), "window_start,key,n\n"+first+",a,2\n2025-06-15 15:06:50,a,2\n", "0")
	require.NoError(t, err)
	assert.Contains(t, r.verdict(), "cut off, for each window, at an arrival 2s after its end")
}

func TestLocalTimesThatClaimToBeUTC(t *testing.T) {
	r, err := audited(t, tumbling, replaytest.At(1), "window_start,key,n\n2025-06-15T11:06:40Z,a,1\n", "0")
	require.NoError(t, err)
	assert.Contains(t, r.verdict(), "another time zone, America/New_York (UTC-04:00)")
	assert.Equal(t, `2025-06-15T11:06:40Z/?/"a"`, r.Differences[0].ID)
}

func TestBadReportsAreRefused(t *testing.T) {
	const header = "window_start,key,n,sum\n"
	for _, c := range []struct {
		theirs, want string
		renames      []string
	}{
		{"", "it has no rows", nil},
		{"day,key,n\n" + first + ",a,1", "--column window_start=THEIRS. Its columns are day, key, n", nil},
		{"window_start,shop,n\n" + first + ",a,1", "no column for the key", nil},
		{"window_start,key,orders\n" + first + ",a,1", "no column for any of n, sum", nil},
		{`{"rows":[{"window_start":"` + first + `","key":"a","n":1}]}`, "name it with --against-path", nil},
		{header + "3/4/2025,a,1,1", "--against-time-format", nil},
		{header + first + `,a,1,"1,250"`, `line 2: column sum: "1,250" is not a number with one reading`, nil},
		{header + first + ",a,1,1\n" + first + ",a,1,1", "lines 2 and 3 are of one window and key", nil},
		{header + first + ",a,1,1", "our name comes first", []string{"orders=n"}},
		{header + first + ",a,1,1", "names a column that it lacks", []string{"n=orders"}},
		{header + first + ",a,1,1", "our key has 1 parts, and the report's has 2", []string{"key=key", "n"}},
	} {
		_, err := audited(t, tumbling, replaytest.At(1), c.theirs, "0", c.renames...)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestAReportWithNoneOfOurKeys(t *testing.T) {
	const note = `No key of the report is a key of the events: it has "north", and they have "a"`
	r, err := audited(t, tumbling, replaytest.At(1), "window_start,key,n\n"+first+",north,1", "0")
	require.NoError(t, err)
	assert.Contains(t, strings.Join(r.Notes, "\n"), note)

	r, err = audited(t, tumbling, replaytest.At(1), "window_start,key,n\n"+first+",north,1\n"+first+",a,1", "0")
	require.NoError(t, err)
	assert.NotContains(t, strings.Join(r.Notes, "\n"), note)
}
