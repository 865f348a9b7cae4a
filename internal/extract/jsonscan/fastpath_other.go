//go:build !amd64 || purego

package jsonscan

// matchVectors leaves every text to matchWords.
func matchVectors([]member, []byte, int, []Token) (end int) { return 0 }
