package printable

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEscape(t *testing.T) {
	assert.Equal(t, `Zürich 東京 <b> \`, Escape(`Zürich 東京 <b> \`))
	assert.Equal(t, `\u001b[2J\u009b\u007f\u202e\u000a\u0009`+"\ufffd", Escape("\x1b[2J\u009b\x7f\u202e\n\t\x9b"))
}

func TestEscapeKeepsTheMeaningOfJSON(t *testing.T) {
	const text = "a\u009b\u202e\U000e0041"
	var decoded string
	require.NoError(t, json.Unmarshal([]byte(Escape(`"`+text+`"`)), &decoded))
	assert.Equal(t, text, decoded)
}

func TestClip(t *testing.T) {
	assert.Equal(t, "東京", Clip("東京", 2))
	assert.Equal(t, `東\u0007…`, Clip("東\a京", 2))
}
