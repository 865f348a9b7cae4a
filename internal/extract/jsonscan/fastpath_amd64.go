//go:build !purego

package jsonscan

// matchVectors is matchWords, sixteen bytes at a time. It also gives zero for a number with an
// exponent or of sixteen bytes or more, and for some texts that end near the end of a page of memory.
//
//go:noescape
func matchVectors(members []member, text []byte, at int, tokens []Token) (end int)
