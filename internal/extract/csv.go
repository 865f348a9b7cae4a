package extract

import (
	"fmt"
	"slices"
	"strings"
)

func isEmptyRow(row any) bool {
	isFilled := func(cell any) bool {
		text, ok := cell.(string)
		return !ok || strings.TrimSpace(text) != ""
	}
	switch row := row.(type) {
	case map[string]any:
		for _, cell := range row {
			if isFilled(cell) {
				return false
			}
		}
		return len(row) > 0
	case []any:
		return len(row) > 0 && !slices.ContainsFunc(row, isFilled)
	}
	return false
}

// tidyRow drops a byte order mark and the spaces around names and cells. It copies a row before changing it.
func (p *plan) tidyRow(row any) any {
	switch cells := row.(type) {
	case map[string]any:
		for name, cell := range cells {
			if tidy(name) != name || isUntidy(cell) {
				return p.tidyColumns(cells)
			}
		}
	case []any:
		if slices.ContainsFunc(cells, isUntidy) {
			tidied := make([]any, len(cells))
			for i, cell := range cells {
				tidied[i] = tidyCell(cell)
			}
			return tidied
		}
	}
	return row
}

func (p *plan) tidyColumns(cells map[string]any) map[string]any {
	tidied := make(map[string]any, len(cells))
	for _, name := range sortedNames(cells) {
		cell, short := tidyCell(cells[name]), tidy(name)
		if _, taken := cells[short]; !taken {
			tidied[short] = cell
			if !p.mentions(`"` + name + `"`) {
				continue
			}
		}
		tidied[name] = cell
	}
	return tidied
}

func (p *plan) mentions(name string) bool {
	return slices.ContainsFunc(p.mappings, func(m *mapping) bool { return strings.Contains(m.text, name) })
}

func isUntidy(cell any) bool {
	text, ok := cell.(string)
	return ok && tidy(text) != text
}

func tidyCell(cell any) any {
	if text, ok := cell.(string); ok {
		return tidy(text)
	}
	return cell
}

func tidy(text string) string {
	trimmed := strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark))
	// Under lazy_quotes, whatever stands before an opening quote makes the quotes part of the text.
	if last := len(trimmed) - 1; last > 0 && text[0] != '"' && trimmed[0] == '"' && trimmed[last] == '"' {
		return strings.ReplaceAll(trimmed[1:last], `""`, `"`)
	}
	return trimmed
}

// checkHeader refuses a row whose file the scanner has misread.
func (p *plan) checkHeader(row any) error {
	cells, _ := row.(map[string]any)
	for name := range cells {
		if advice := bytesAdvice([]byte(name)); advice != "" && (len(cells) == 1 || strings.ContainsRune(name, 0)) {
			return fmt.Errorf("the CSV header is unreadable: %s", advice)
		}
		at := strings.IndexAny(name, ";\t|,")
		if len(cells) == 1 && at >= 0 && !p.mentions(name) {
			return fmt.Errorf("the CSV has one column, named %s: read it with the event_file scanner, or set this one's custom_delimiter to %q", quote([]byte(name)), name[at:at+1])
		}
	}
	return nil
}
