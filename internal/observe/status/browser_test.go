//go:build integration

package status

import (
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/testkit/browsertest"
	"example.com/tidemark/windowing"
)

// lookAt checks the page at both widths, and saves pictures if $SCREENSHOTS is set.
func lookAt(t *testing.T, page *browsertest.Page, name string) {
	t.Helper()
	page.Resize(browsertest.Narrow)
	page.SetDark(true)
	assert.False(t, page.ScrollsSideways(), "%s, narrow", name)
	page.Screenshot(name + "-narrow")
	page.Resize(browsertest.Wide)
	page.SetDark(false)
	assert.False(t, page.ScrollsSideways(), "%s, wide", name)
	page.Screenshot(name)
}

func TestPageFollowsTheBinary(t *testing.T) {
	address := freeAddress(t)
	p := start(t, address)
	page := browsertest.Open(t, p.url, browsertest.Wide)
	assert.Contains(t, page.Text("h1"), "No window is")
	lookAt(t, page, "status-empty")

	random := rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		partition, now := i%4, time.Duration(i)*400*time.Millisecond
		if partition == 3 && now > 8*time.Minute {
			partition = 0
		}
		if random.IntN(3) == 0 {
			now -= time.Duration(random.ExpFloat64() * float64(35*time.Second))
		}
		p.order(fmt.Sprint("orders/", partition), []string{"eu", "us", "asia"}[i%3], max(now, 0).Truncate(time.Millisecond), "19.90")
	}
	p.order("orders/1", "eu", -10*time.Minute, "5")
	p.order("orders/2", "eu", 13*time.Minute, "12,50")
	page.WaitForText("#received", "2,002")
	// The others go on, so that only one partition is silent.
	for deadline := time.Now().Add(time.Minute); !strings.Contains(page.Text(".slowest"), "silent") && time.Now().Before(deadline); {
		for partition := range 3 {
			p.order(fmt.Sprint("orders/", partition), "eu", 13*time.Minute+20*time.Second, "5")
		}
		time.Sleep(500 * time.Millisecond)
	}
	page.WaitForText("h1", "10:05–10:10 waits for orders/3, silent for")
	assert.Equal(t, "orders/3", page.Text(".slowest .label"))
	assert.Equal(t, "10:00–10:05\n10:05–10:10\n10:10–10:15", page.Text(".window .label"))
	assert.Equal(t, "10:00–10:05", page.Text(".fired .label"))
	assert.True(t, browsertest.Eval[bool](page, `{
		const box = selector => document.querySelector(selector).getBoundingClientRect();
		const mark = box(".window .watermark").x;
		box(".fired rect").right < mark && Math.abs(box(".slowest rect").left - mark) < 2 && mark < box(".slowest circle").left }`),
		"the watermark is drawn after the window that fired, and at the slowest source")
	assert.Greater(t, page.Count(".histogram rect"), 5)
	assert.Contains(t, page.Text("#late"), "stamped 2025-06-27T09:50:00Z by orders/1")
	assert.Contains(t, page.Text("#rejected"), "12,50")
	lookAt(t, page, "status")

	page.Expect("net::ERR_")
	require.NoError(t, p.stdin.Close())
	page.WaitForText("#lost:not([hidden])", "No answer")
	assert.Equal(t, 4, page.Count(".source"), "the last state stays")
	lookAt(t, page, "status-lost")

	start(t, address)
	page.WaitForText("h1", "No window is")
	assert.Zero(t, page.Count("#lost:not([hidden])"))
}

func TestUsersTextStaysText(t *testing.T) {
	p := start(t, freeAddress(t))
	live := browsertest.Open(t, p.url, browsertest.Wide)
	p.order(`"><script>alert(1)</script>`+hostile+strings.Repeat("w", 300), hostile, 0, "5")
	p.order(hostile, hostile, -time.Hour, "5")
	p.order(hostile, hostile, 0, hostile)
	p.order(hostile, hostile, time.Minute, "5")
	live.WaitForText("#received", "4")

	for _, page := range []*browsertest.Page{live, browsertest.Open(t, p.url, browsertest.Wide)} {
		for _, part := range []string{"#timeline", "#late", "#rejected"} {
			assert.Contains(t, page.Text(part), "<img src=x onerror=alert(1)>")
		}
		assert.Contains(t, page.Text("h1"), "<script>")
		assert.Zero(t, page.Count("body img, body script"))
		assert.False(t, strings.ContainsAny(page.Text("body"), "\x1b\u009b\u202e"))
	}
	lookAt(t, live, "status-text")
}

func TestPageOfOtherShapes(t *testing.T) {
	config := fiveMinutes()
	config.Windows.Size, config.Windows.AllowedLateness, config.Watermark.IdleTimeout = windowing.Period{Months: 1}, 30*day, time.Hour
	monthly := newPipeline(t, config)
	monthly.send("shop", 0, -200*day)
	monthly.engines[0].Tick(engine.Clock{Idle: 3 * day})
	for _, after := range []time.Duration{0, 9 * day, 2 * day} {
		monthly.send("bank", 0, after)
	}

	for name, shape := range map[string]struct {
		pipeline *pipeline
		want     string
	}{
		"crowd":   {crowd(t, 100_000, 100_000, true), "99,990 more sources"},
		"monthly": {monthly, "Jul 1 – Aug 1"},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(shape.pipeline.handler())
			t.Cleanup(server.Close)
			page := browsertest.Open(t, server.URL, browsertest.Wide)
			assert.Contains(t, page.Text("#timeline"), shape.want)
			assert.Less(t, page.Count("*"), 500)
			lookAt(t, page, "status-"+name)
		})
	}
}

func TestSearchBoxShowsAKeysValuesAndKeepsThemLive(t *testing.T) {
	p := start(t, freeAddress(t))
	p.order("0", "eu", time.Minute, "19.90")
	page := browsertest.Open(t, p.url, browsertest.Wide)
	page.Submit("#search input", "eu")
	page.WaitForText("#values", "19.90")
	p.order("0", "eu", 8*time.Minute, "5")
	p.order("0", "eu", 8*time.Minute, "0.25")
	page.WaitForText("#values", "5.25")
	assert.Contains(t, page.Text("#values"), "fired")
	lookAt(t, page, "status-values")
}

func TestPageOfAQuery(t *testing.T) {
	page := browsertest.Open(t, startQuery(t).url, browsertest.Wide)
	page.WaitForText("#received", "6")
	assert.Contains(t, page.Text("#header"), "event_sql")
	assert.Equal(t, "rates\norders", page.Text(".source .label"))
	assert.Regexp(t, `(?i)temporal join.*\t2025-06-27 10:07:00 UTC\t3\t`, page.Text("#operators"))
	assert.Equal(t, "1", page.Text("#failed-rows"))
	assert.Contains(t, page.Text("#late"), "by orders")
	lookAt(t, page, "status-query")
}
