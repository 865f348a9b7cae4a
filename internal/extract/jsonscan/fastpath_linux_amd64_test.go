//go:build !purego

package jsonscan

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVectorsReadNothingOfThePageAfterAText(t *testing.T) {
	page := os.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 2*page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	require.NoError(t, err)
	defer func() { require.NoError(t, syscall.Munmap(memory)) }()
	require.NoError(t, syscall.Mprotect(memory[page:], syscall.PROT_NONE))

	paths := shapedPaths()
	for _, doc := range shapedDocs {
		members := membersOf([]byte(doc), paths)
		for size := range len(doc) + 1 {
			for gap := range 3 * vectorBytes {
				for i := range page {
					memory[i] = '1' // This goes on with any string or number.
				}
				text := memory[page-gap-size : page-gap]
				copy(text, doc)
				end := matchVectors(members, text, 0, make([]Token, paths.Len()))
				if size < len(doc) {
					require.Zero(t, end)
				} else if gap >= 2*vectorBytes {
					require.Equal(t, size, end)
				}
			}
		}
	}
}
