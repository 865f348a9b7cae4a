package engine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
)

func TestSourceTextIsSafeForATerminal(t *testing.T) {
	for name, want := range map[string]string{
		"": "the input", `"P0"`: "P0", "3": "source 3", `"3"`: "source 3", `""`: `source ""`, `"a\u001b[2J\n"`: `a\u001b[2J\u000a`,
	} {
		require.Equal(t, want, engine.SourceText(name))
	}
}
