//go:build integration

package tune

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/browsertest"
)

func TestPageInABrowser(t *testing.T) {
	r := hostile(t)
	var html bytes.Buffer
	require.NoError(t, r.writePage(&html))
	path := filepath.Join(t.TempDir(), "tune.html")
	require.NoError(t, os.WriteFile(path, html.Bytes(), 0o600))

	page := browsertest.Open(t, path, browsertest.Wide)
	assert.Equal(t, r.Recommended.String(), page.Text("#verdict strong"))
	assert.Equal(t, r.YAML, page.Text("#verdict pre"))
	assert.Equal(t, len(r.Delays), page.Count("#trade-off .late circle"))
	assert.Equal(t, len(r.Histogram), page.Count("#histogram .bar"))
	assert.Equal(t, len(r.points), page.Count("#arrivals circle"))
	assert.Positive(t, page.Count("#arrivals .beyond circle"))
	for _, section := range []string{"#lateness", "#transport", "#notes"} {
		assert.Contains(t, page.Text(section), `<img src=x onerror=alert(1)>\u001b[2J`)
	}
	assert.Zero(t, page.Count("img, script"))

	for name, width := range map[string]int{"tune-wide": browsertest.Wide, "tune-narrow": browsertest.Narrow} {
		page.Resize(width)
		page.SetDark(width == browsertest.Narrow)
		assert.False(t, page.ScrollsSideways(), name)
		assert.Greater(t, browsertest.Eval[float64](page, `document.querySelector("#histogram .bar").getBoundingClientRect().width`), 50.0, name)
		assert.Zero(t, browsertest.Eval[int](page, `Array.from(document.querySelectorAll(".chart text, .chart circle")).filter(e => {
			const box = e.getBoundingClientRect(), card = e.closest("section").getBoundingClientRect()
			return box.left < card.left || box.right > card.right || box.top < card.top || box.bottom > card.bottom
		}).length`), "%s: marks outside their card", name)
		page.Screenshot(name)
	}
}
