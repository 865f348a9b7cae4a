package eventfile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// HeaderSearchLines is how many lines that are not blank may hold the header.
	HeaderSearchLines = 50
	// rowsToFit is how many rows below a line decide whether it is the header.
	rowsToFit = 20
)

// table is where a CSV's rows are.
type table struct {
	delimiter string
	// headerLine is zero if there is no header.
	headerLine int64
}

// sampleRow is one of a file's first rows, as read with one delimiter. It has a filled cell.
type sampleRow struct {
	cells []string
	line  int64
	// isProse marks a row with a space after each delimiter, as a sentence has after each comma.
	isProse, followsGap bool
}

var separatorLine = regexp.MustCompile(`(?i)\A\s*"?sep=(.)`)

// findTable tries each of the first lines as the header, with each delimiter that the options leave open.
// It goes by the file's shape alone, so that every config reads a file in the same way.
func findTable(head []byte, options *Options) table {
	delimiters := []string{",", ";", "\t", "|"}
	if stated := separatorLine.FindSubmatch(head); stated != nil && (&Options{Delimiter: string(stated[1])}).Validate() == nil {
		delimiters = []string{string(stated[1])}
	}
	if options.Delimiter != "" {
		delimiters = []string{options.delimiter()}
	}
	best, bestRank := table{delimiters[0], int64(options.HeaderLine)}, headerRank{}
	consider := func(found table, rank headerRank) {
		if slices.Compare(rank[:], bestRank[:]) > 0 {
			best, bestRank = found, rank
		}
	}
	for _, delimiter := range delimiters {
		rows := sampleRows(head, delimiter)
		if len(options.Columns) > 0 {
			consider(table{delimiter, best.headerLine}, headerRank{countFitting(options.Columns, rows)})
			continue
		}
		sawData := false
		for i, row := range rows {
			below := rows[i+1 : min(i+1+rowsToFit, len(rows))]
			rank := row.rank(below)
			switch {
			case options.HeaderLine > 0:
				if row.line == best.headerLine {
					consider(table{delimiter, row.line}, rank)
				}
			case i >= HeaderSearchLines:
			case row.mayBeHeader(below, i == 0, sawData):
				consider(table{delimiter, row.line}, rank)
			case len(row.cells) > 1 && mostFit(row.cells, below):
				sawData = true
			}
		}
	}
	// A file that is known to be a CSV may have one column of words.
	lacksHeader := options.Format == CSV && best.headerLine == 0 && len(options.Columns) == 0
	if rows := sampleRows(head, best.delimiter); lacksHeader && len(rows) > 0 && !slices.ContainsFunc(rows[0].cells, isUnlikeName) {
		best.headerLine = rows[0].line
	}
	return best
}

func isUnlikeName(cell string) bool { return isValue(cell) || hasZeroByte(cell) }

// hasZeroByte spots what is not text, and so names nothing.
func hasZeroByte(cell string) bool { return strings.ContainsRune(cell, 0) }

func sampleRows(head []byte, delimiter string) (rows []sampleRow) {
	parser := newRowParser(delimiter)
	followsGap := false
	for line := int64(1); len(head) > 0; {
		cells, size, err := parser.parse(head, nil)
		text := head[:size]
		if err == nil && slices.ContainsFunc(cells, isFilled) && !separatorLine.Match(text) {
			isProse := bytes.Count(text, []byte(delimiter)) == bytes.Count(text, []byte(delimiter+" "))
			rows = append(rows, sampleRow{slices.Clone(cells), line, isProse, followsGap})
		}
		followsGap = err == nil && !slices.ContainsFunc(cells, isFilled)
		head, line = head[size:], line+int64(bytes.Count(text, newline))
	}
	return rows
}

func (r sampleRow) hasValue() bool { return slices.ContainsFunc(r.cells, isValue) }

// headerRank orders the rows that may be the header. Of two equal ones, the first wins.
type headerRank [3]int

// rank prefers a row that splits the rows below it into columns, then the most names, then one that is not like a title.
func (r sampleRow) rank(below []sampleRow) (rank headerRank) {
	if namedCells(r.cells) > 1 && mostFit(r.cells, below) {
		rank[0] = 1
	}
	for _, cell := range r.cells {
		if isName(cell) {
			rank[1]++
		}
	}
	// In a table of words alone, any row would do as well as the first.
	isTitle := count(below, sampleRow.hasValue) > 0 && (below[0].followsGap || r.isProse && !below[0].isProse)
	if !isTitle {
		rank[2] = 1
	}
	return rank
}

// mayBeHeader is strict once rows of data have been seen, since all that stands above the header is skipped.
func (r sampleRow) mayBeHeader(below []sampleRow, isFirst, sawData bool) bool {
	hasValue := r.hasValue()
	switch {
	case slices.ContainsFunc(r.cells, hasZeroByte):
		return false
	case len(below) == 0:
		return isFirst && !hasValue && len(r.cells) > 1
	case namedCells(r.cells) == 1:
		// Any text is a CSV of one column, so only bare stamps or numbers make it one.
		return !hasValue && !strings.ContainsAny(r.cells[0], ",;\t|") && mostFit(r.cells, below) &&
			most(below, func(row sampleRow) bool { return isBareValue(row.cells[0]) })
	case !hasValue:
		return isFirst || countFitting(r.cells, below) > 0 || r.namesValues(below)
	}
	return !sawData && r.namesValues(below)
}

// namesValues reports whether some name stands above a column of stamps or numbers.
func (r sampleRow) namesValues(below []sampleRow) bool {
	for i, cell := range r.cells {
		if isName(cell) && most(below, func(row sampleRow) bool { return i < len(row.cells) && isValue(row.cells[i]) }) {
			return true
		}
	}
	return false
}

// most takes a half too, for a table of one row with a note below it.
func most(rows []sampleRow, holds func(sampleRow) bool) bool {
	return 2*count(rows, holds) >= len(rows)
}

func count(rows []sampleRow, holds func(sampleRow) bool) (total int) {
	for _, row := range rows {
		if holds(row) {
			total++
		}
	}
	return total
}

func mostFit(names []string, rows []sampleRow) bool {
	return 2*countFitting(names, rows) >= len(rows)
}

func countFitting(names []string, rows []sampleRow) int {
	named := namedCells(names)
	return count(rows, func(row sampleRow) bool { return len(row.cells) >= named && namedCells(row.cells) <= named })
}

// namedCells is the number of cells up to the last that is filled.
func namedCells(cells []string) int {
	size := len(cells)
	for size > 0 && cells[size-1] == "" {
		size--
	}
	return size
}

func isFilled(cell string) bool { return cell != "" }

// isName leaves out a label such as "Account:", which stands beside its value and not above it.
func isName(cell string) bool { return cell != "" && !isValue(cell) && !strings.HasSuffix(cell, ":") }

var timeOfDay = regexp.MustCompile(`\d:\d\d`)

// isValue spots what looks like a number or a stamp.
func isValue(cell string) bool {
	first, _ := utf8.DecodeRuneInString(cell)
	return strings.ContainsAny(cell, "0123456789") && (!unicode.IsLetter(first) || timeOfDay.MatchString(cell))
}

var word = regexp.MustCompile(`\pL{4}`)

func isBareValue(cell string) bool { return isValue(cell) && !word.MatchString(cell) }
