//go:build integration

package browsertest

import (
	"bytes"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func openFile(t *testing.T, html string) *Page {
	path := filepath.Join(t.TempDir(), "page.html")
	require.NoError(t, os.WriteFile(path, []byte(html), 0o600))
	return Open(t, path, Narrow)
}

func TestReadsAPage(t *testing.T) {
	page := openFile(t, `<p>one<p style="width: 600px">two`)
	assert.Equal(t, "one\ntwo", page.Text("p"))
	assert.Equal(t, 2, page.Count("p"))
	assert.True(t, page.ScrollsSideways())

	page.Resize(Wide)
	page.SetDark(true)
	assert.False(t, page.ScrollsSideways())
	assert.True(t, Eval[bool](page, `matchMedia("(prefers-color-scheme: dark)").matches`))
	picture, err := png.DecodeConfig(bytes.NewReader(page.Screenshot("plain")))
	require.NoError(t, err)
	assert.Equal(t, Wide, picture.Width)
}

func TestNoticesFaults(t *testing.T) {
	elsewhere := httptest.NewServer(http.NotFoundHandler())
	defer elsewhere.Close()
	page := openFile(t, `<img src="`+elsewhere.URL+`/a.png"><img src="beside.png">
		<script>console.error("logged"); throw new Error("thrown")</script>`)

	faults := strings.Join(page.watch.take(), "\n")
	page.Expect("Failed to load")
	assert.Contains(t, faults, "origin: "+elsewhere.URL)
	assert.Regexp(t, "origin: file://.*/beside.png", faults)
	assert.Contains(t, faults, "logged")
	assert.Contains(t, faults, "thrown")
}
