package blobl

import (
	"regexp"
	"slices"
	"strings"
)

// Reads is what the text of any mapping shows of the document that it reads.
type Reads struct {
	// Fields has each path that follows a this, in the order of the text.
	Fields []Field
	// Names has every member of the document that the mapping may read, unless Whole is set. It may have more.
	Names []string
	// Whole says that the mapping may read any part of the document, or its text.
	Whole bool
	// NeedsMessage says that it may read more than this, such as metadata.
	NeedsMessage bool
}

// Field is a path, and the text of the mapping on each side of it.
type Field struct {
	Path          []string
	Before, After string
}

var (
	// Strings and comments are tokens too, so that the words within them are passed over.
	readToken = regexp.MustCompile(`(?s)""".*?"""|` + quotedPattern + `|#[^\n]*|@|[.$]?\w+(?:\.` + segmentPattern + `)*\(?`)
	segment   = regexp.MustCompile(segmentPattern)
	// A match with no subject compares the whole document with a case such as {}.
	readsIndirectly = regexp.MustCompile(`\b(json|content|bloblang)\(|\b(import|from)\s+"|[})]\s*=>`)
	// pureFunctions read nothing of a message. The keywords look like calls before a bracket.
	pureFunctions = []string{"deleted", "range", "throw", "if", "else", "match"}
)

// FindReads errs on the side of reading more.
func FindReads(text string) Reads {
	indirect := readsIndirectly.MatchString(text)
	reads := Reads{Whole: indirect, NeedsMessage: indirect}
	for _, at := range readToken.FindAllStringIndex(text, -1) {
		token, isCall := strings.CutSuffix(text[at[0]:at[1]], "(")
		if strings.ContainsAny(token[:1], `"#$`) {
			continue
		}
		path := segment.FindAllString(token, -1)
		if token == "@" || token == "meta" || isCall && needsMessage(token, path) {
			reads.NeedsMessage = true
		}
		if token == "@" || token[0] == '.' {
			continue
		}
		end := at[1]
		if isCall {
			end -= len(path[len(path)-1]) + len(".(")
			path = path[:len(path)-1]
		}
		for i := range path {
			path[i] = strings.Trim(path[i], `"`)
		}
		switch {
		case len(path) == 0:
		case path[0] != "this": // Without a this, a word may still be a field.
			reads.Names = append(reads.Names, path[0])
		case len(path) == 1:
			reads.Whole = true
		default:
			reads.Names = append(reads.Names, path[1])
			reads.Fields = append(reads.Fields, Field{path[1:], text[:at[0]], text[end:]})
		}
	}
	slices.Sort(reads.Names)
	reads.Names = slices.Compact(reads.Names)
	return reads
}

// needsMessage takes a call: of a method if its token has a dot, and otherwise of a function.
func needsMessage(token string, path []string) bool {
	name := path[len(path)-1]
	if strings.Contains(token, ".") {
		return name == "from" || name == "from_all"
	}
	return !slices.Contains(pureFunctions, name)
}
