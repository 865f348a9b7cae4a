//go:build unix

// Package compat_test checks that every name that a user of a release may rely on is still there.
// Each file in testdata lists those of one release, as its own binary gave them:
//
//	go test ./test/compat -record /path/to/connect -release COMMIT
package compat_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
)

var (
	record  = flag.String("record", "", "the binary of a release, whose names are to be written to testdata")
	release = flag.String("release", "", "the name of the release that -record writes")
)

// surface collects what one binary offers, as one line for each name.
type surface struct {
	t      *testing.T
	binary string
	lines  map[string]bool
}

func (s *surface) add(format string, args ...any) { s.lines[fmt.Sprintf(format, args...)] = true }

func surfaceOf(t *testing.T, binary string) map[string]bool {
	s := &surface{t: t, binary: binary, lines: map[string]bool{}}
	s.addComponents()
	s.addCommand()
	s.addInputMetadata()
	s.addRunningWindow()
	return s.lines
}

func TestEveryReleasedNameIsStillThere(t *testing.T) {
	if *record != "" {
		require.NotEmpty(t, *release, "-record needs -release")
		lines := slices.Sorted(maps.Keys(surfaceOf(t, *record)))
		require.NoError(t, os.WriteFile(filepath.Join("testdata", *release+".txt"), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
		return
	}
	today := surfaceOf(t, connecttest.Binary(t))
	lists, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, lists)
	for _, list := range lists {
		text, err := os.ReadFile(list)
		require.NoError(t, err)
		released := strings.Split(strings.TrimSpace(string(text)), "\n")
		gone := slices.DeleteFunc(released, func(line string) bool { return today[line] })
		assert.Empty(t, gone, "these lines of %s no longer hold", list)
	}
}
