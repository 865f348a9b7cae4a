package bind

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"example.com/tidemark/internal/sql/syntax"
)

// longestCompared keeps the search for a near name quick, whatever the script holds.
const longestCompared = 100

// nearest is the known name that takes the fewest edits, and whether those are few enough for a slip.
func nearest(name string, known []string) (best string, isClose bool) {
	fold := func(text string) string { return strings.ToLower(text[:min(len(text), longestCompared)]) }
	fewest := longestCompared + 1
	for _, candidate := range known {
		if edits := levenshtein.ComputeDistance(fold(name), fold(candidate)); edits < fewest {
			best, fewest = candidate, edits
		}
	}
	return best, fewest <= max(2, len(fold(name))/3)
}

// unknown reports a name that nothing declares, with the nearest that something does.
func unknown(at syntax.Position, what, name string, known []string, otherwise string) *syntax.Error {
	err := syntax.Errorf(at, "unknown %s %s", what, name)
	switch best, isClose := nearest(name, known); {
	case best == "":
		return err.WithFix("%s", otherwise)
	case strings.EqualFold(best, name):
		return err.WithFix("Did you mean %s? Names are case-sensitive.", best)
	case isClose:
		return err.WithFix("Did you mean %s?", best)
	default:
		return err.WithFix("The nearest name is %s. %s", best, otherwise)
	}
}

func unknownColumn(at syntax.Position, name string, known []string) *syntax.Error {
	return unknown(at, "column", name, known, "The columns here are "+list(known)+".")
}

func indexOfColumn(name *syntax.Name, known []string) int {
	index := slices.Index(known, name.String())
	if index < 0 {
		panic(unknownColumn(name.Pos, name.String(), known))
	}
	return index
}

// list shows the first few names.
func list(names []string) string {
	const most = 20
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
