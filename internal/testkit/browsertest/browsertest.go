// Package browsertest opens a page in headless Chromium, and fails the test if
// the page logs an error or asks for anything outside its own origin.
//
// Tests that use it have the build tag integration. It looks for the browser in
// $CHROMIUM, then on the PATH; a missing one is a failure.
package browsertest

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// Widths of a laptop and a phone, in CSS pixels.
const (
	Wide   = 1100
	Narrow = 375
)

const (
	height   = 400
	patience = time.Minute
)

// Page is one tab of a browser of its own, which closes with the test.
type Page struct {
	t     testing.TB
	tab   context.Context
	watch *watch
}

// Open loads an http URL, or the path of a file, in the light colour scheme.
func Open(t testing.TB, address string, width int) *Page {
	t.Helper()
	own := locate(t, address)
	// Not t.Context, which ends before the cleanup has had its last look.
	browser, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(findBrowser(t)),
		chromedp.DisableGPU,
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	)...)
	t.Cleanup(stopBrowser)
	tab, closeTab := chromedp.NewContext(browser)
	t.Cleanup(closeTab)

	p := &Page{t: t, tab: tab, watch: &watch{own: own}}
	require.NoError(t, chromedp.Listen(tab, p.watch.see), "starting the browser")
	t.Cleanup(func() {
		for _, fault := range p.watch.take() {
			t.Errorf("%s: %s", address, fault)
		}
	})
	p.Resize(width)
	p.SetDark(false)
	run(p, chromedp.Navigate(own.String()))
	return p
}

func locate(t testing.TB, address string) *url.URL {
	t.Helper()
	if strings.Contains(address, "://") {
		parsed, err := url.Parse(address)
		require.NoError(t, err)
		return parsed
	}
	path, err := filepath.Abs(address)
	require.NoError(t, err)
	return &url.URL{Scheme: "file", Path: filepath.ToSlash(path)}
}

func findBrowser(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("CHROMIUM"); path != "" {
		return path
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	require.FailNow(t, "no browser: install Chromium, or set CHROMIUM to its path")
	return ""
}

func run[T any](p *Page, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.tab, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	require.NoError(p.t, err)
	return value
}

// Eval gives the value of a JavaScript expression, whatever the page's content security policy.
func Eval[T any](p *Page, expression string) T {
	p.t.Helper()
	return run(p, chromedp.Evaluate[T](expression))
}

// Resize sets the width of the window.
func (p *Page) Resize(width int) {
	p.t.Helper()
	run(p, chromedp.EmulateViewport(int64(width), height))
}

// SetDark sets the colour scheme that the user prefers.
func (p *Page) SetDark(dark bool) {
	p.t.Helper()
	scheme := &emulation.MediaFeature{Name: "prefers-color-scheme", Value: "light"}
	if dark {
		scheme.Value = "dark"
	}
	_, err := chromedp.Call(p.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{scheme}})
	require.NoError(p.t, err)
}

// Text is the text of every element that a CSS selector matches, one to a line.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	return Eval[string](p, "Array.from("+selectAll(selector)+", e => e.innerText ?? e.textContent).join('\\n')")
}

// Submit fills in a field, and loads the address that its form would ask for.
func (p *Page) Submit(field, text string) {
	p.t.Helper()
	run(p, chromedp.Navigate(Eval[string](p, `{
		const field = `+selectAll(field)+`[0], address = new URL(field.form.action);
		field.value = `+strconv.Quote(text)+`;
		address.search = new URLSearchParams(new FormData(field.form));
		address.href }`)))
}

// Count is the number of elements that a CSS selector matches.
func (p *Page) Count(selector string) int {
	p.t.Helper()
	return Eval[int](p, selectAll(selector)+".length")
}

func selectAll(selector string) string {
	return "document.querySelectorAll(" + strconv.Quote(selector) + ")"
}

// WaitForText waits until Text contains a string.
func (p *Page) WaitForText(selector, want string) {
	p.t.Helper()
	deadline := time.Now().Add(patience / 2)
	for !strings.Contains(p.Text(selector), want) && time.Now().Before(deadline) {
		time.Sleep(50 * time.Millisecond)
	}
	require.Contains(p.t, p.Text(selector), want)
}

// ScrollsSideways reports that the page is wider than the window.
func (p *Page) ScrollsSideways() bool {
	p.t.Helper()
	return Eval[bool](p, "document.documentElement.scrollWidth > document.documentElement.clientWidth")
}

// Expect excuses, from now on, the console errors that contain a string.
func (p *Page) Expect(consoleError string) { p.watch.excuse(consoleError) }

// Screenshot takes a PNG of the whole page. If $SCREENSHOTS names a directory, it is saved there as name.png.
func (p *Page) Screenshot(name string) []byte {
	p.t.Helper()
	picture := run(p, chromedp.FullScreenshot(100))
	if directory := os.Getenv("SCREENSHOTS"); directory != "" {
		require.NoError(p.t, os.MkdirAll(directory, 0o755))
		require.NoError(p.t, os.WriteFile(filepath.Join(directory, name+".png"), picture, 0o644))
	}
	return picture
}
