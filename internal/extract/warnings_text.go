package extract

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"example.com/tidemark/internal/extract/blobl"
	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/windowing"
)

// surveyedEvents is how many events are searched for text that a mapping takes for a number.
const surveyedEvents = 1000

// doubt is a place in a mapping that gives a wrong answer, and no error, if its fields hold numbers as text.
type doubt struct {
	mapping *mapping
	paths   [][]string
	// effect says what happens instead.
	effect string
	pending
}

// A field may stand in brackets with a fallback, which leaves text as it is.
const fallbackPattern = `^(?:\.or\([^()]*\)|\s*\|[^()|]*\))?`

var (
	betweenFields  = regexp.MustCompile(fallbackPattern + `\s*(\+|[<>]=?)\s*\(?$`)
	beforeLiteral  = regexp.MustCompile(fallbackPattern + `\s*([=!]=\s*(-?\d|true\b|false\b)|\{\s*(-?[\d.]+|true|false)\s*=>)`)
	afterLiteral   = regexp.MustCompile(`(?:(?:^|[\s(=&|])(?:-?[\d.]+|true|false)\s*[=!]=|\d\s*\]\.contains\()\s*$`)
	beforeAnyOther = regexp.MustCompile(`^\.(?:[^o]|o[^r])`)
)

// findDoubts passes over a + where joined text may be what is meant, as in a key.
func findDoubts(m *mapping, joinsText bool) (doubts []*doubt) {
	if m == nil {
		return nil
	}
	add := func(effect string, fields ...blobl.Field) {
		d := &doubt{mapping: m, effect: effect}
		for _, f := range fields {
			d.paths = append(d.paths, f.Path)
		}
		d.Store(true)
		doubts = append(doubts, d)
	}
	for i, f := range m.reads.Fields {
		if beforeAnyOther.MatchString(f.After) {
			continue
		}
		if beforeLiteral.MatchString(f.After) || afterLiteral.MatchString(f.Before) {
			add("it never equals a number or a boolean", f)
		}
		if i == 0 {
			continue
		}
		previous := m.reads.Fields[i-1]
		switch match := betweenFields.FindStringSubmatch(f.Before[len(m.text)-len(previous.After):]); {
		case match == nil, match[1] == "+" && joinsText:
		case match[1] == "+":
			add(`+ joins it, and "10" + "5" is 105`, previous, f)
		default:
			add(`it is compared letter by letter, and "10" is less than "5"`, previous, f)
		}
	}
	return doubts
}

func (p *plan) findDoubts() (doubts []*doubt) {
	for _, m := range p.mappings {
		isNumeric := m == p.filter || slices.ContainsFunc(p.aggregates, func(a aggregate) bool {
			return a.check == m || a.value == m && (a.input == windowing.InputNumber || a.input == windowing.InputJSON)
		})
		doubts = append(doubts, findDoubts(m, !isNumeric)...)
	}
	return doubts
}

func (w *warnings) isSurveying() bool { return w.unsurveyed.Load() > 0 }

// survey looks at each doubt in the open document.
func (t *readTask) survey() {
	w := t.warnings
	w.unsurveyed.Add(-1)
	t.surveyStampColumns()
	for _, d := range w.doubts {
		var fixes []string
		var sample value
		for _, path := range d.paths {
			at := slices.IndexFunc(d.mapping.fields, func(f *field) bool { return slices.Equal(f.path, path) })
			if at < 0 || !t.doc.scanned && !t.doc.structured {
				break
			}
			t.find(d.mapping.fields[at].slot, path, &sample)
			if method := conversionFor(&sample); method != "" {
				fixes = append(fixes, bloblangPath(path)+method)
			}
		}
		if len(fixes) == len(d.paths) && d.claim() {
			w.log.Warnf("%s: %s is the text %s, as every cell of a CSV is text, so %s. Write %s.",
				d.mapping.field, bloblangPath(d.paths[len(d.paths)-1]), sample.String(), d.effect, strings.Join(fixes, " and "))
		}
	}
}

// conversionFor is the method that a string needs, if it holds a number or a boolean.
func conversionFor(v *value) string {
	if !v.isText() {
		return ""
	}
	if _, err := windowing.ParseDecimal(v.content()); err == nil {
		return ".number()"
	}
	if bytes.EqualFold(v.content(), trueText) || bytes.EqualFold(v.content(), falseText) {
		return ".bool()"
	}
	return ""
}

// checkKeyForm tells of a letter whose accent is a character of its own. It changes no key, since keys live in stored state.
func (w *warnings) checkKeyForm(key []byte) {
	if !w.keyForms.Load() || jsonscan.IsASCII(key) || norm.NFC.IsNormal(key) || !w.keyForms.claim() {
		return
	}
	rest := key[norm.NFC.QuickSpan(key):]
	letter := rest[:norm.NFC.NextBoundary(rest, true)]
	w.log.Warnf("key_mapping: the key %+.80q has a letter in a decomposed Unicode form, so it is another key than %+.80q, which looks the same. "+
		"To join them, convert the file to the form NFC, or add .replace_all(%+q, %+q) to the mapping.",
		bytes.Trim(key, `"`), bytes.Trim(norm.NFC.Bytes(key), `"`), letter, norm.NFC.Bytes(letter))
}
