package bind

import (
	"slices"

	"example.com/tidemark/internal/sql/syntax"
)

// withLike writes out what a table copies from another. What it declares itself replaces the other's.
func (b *binder) withLike(declared *syntax.Table) *syntax.Table {
	if declared.Like == nil {
		return declared
	}
	other := b.declaredTable(declared.Like.Last(), "Declare it first, with CREATE TABLE.").declared
	copies := func(part syntax.Keyword) bool {
		for _, wanted := range []syntax.Keyword{part, "ALL"} {
			if at := slices.IndexFunc(declared.LikeOptions, func(o *syntax.LikeOption) bool { return o.Part == wanted }); at >= 0 {
				return !declared.LikeOptions[at].Excludes
			}
		}
		return true
	}
	merged := &syntax.Table{Name: declared.Name, Options: declared.Options}
	if copies("OPTIONS") {
		merged.Options = slices.Concat(other.Options, declared.Options)
	}
	b.spend(declared.Like.Last().Pos, len(other.Elements))
	own := map[elementName]bool{}
	for _, element := range declared.Elements {
		own[nameOfElement(element)] = true
	}
	for _, element := range other.Elements {
		if name := nameOfElement(element); name.part == "" || copies(name.part) && !own[name] {
			merged.Elements = append(merged.Elements, element)
		}
	}
	merged.Elements = append(merged.Elements, declared.Elements...)
	return merged
}

// elementName tells an element of a table from the others.
type elementName struct {
	// part is LIKE's word for its kind. A column of the message has none, since it is always copied.
	part   syntax.Keyword
	column string
}

func nameOfElement(element *syntax.TableElement) elementName {
	switch column := element.Column; {
	case element.Watermark != nil:
		return elementName{part: "WATERMARKS"}
	case column == nil:
		return elementName{part: "CONSTRAINTS"}
	case column.Computed != nil:
		return elementName{"GENERATED", column.Name.String()}
	case column.Metadata:
		return elementName{"METADATA", column.Name.String()}
	default:
		return elementName{column: column.Name.String()}
	}
}
