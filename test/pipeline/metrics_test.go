//go:build unix

package pipeline_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAQueryHasEveryMetricOfTheManual(t *testing.T) {
	t.Parallel()
	in, address := newDoor(t), newDoor(t).address
	p := run(t, t.TempDir(), in.input()+asBuffer(tenBySQL+withState+", dedupe: {id_mapping: root = this.t, keep_for: 1h}", "{drop: {}}"),
		"--set", "http.enabled=true", "--set", "http.address="+address)
	in.send(p, at(1), at(1), at(12), at(2), "{")

	var served string
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		response, err := http.Get("http://" + address + "/metrics")
		require.NoError(c, err)
		defer func() { _ = response.Body.Close() }()
		text, err := io.ReadAll(response.Body)
		require.NoError(c, err)
		served = string(text)
		for _, sample := range []string{
			`events_total{.*"counted".*} 2`, `events_total{.*"duplicate".*} 1`, `events_total{.*"late".*} 1`, `events_total{.*"rejected".*} 1`,
			`results_total{.*"on_time".*} 1`, `open_windows{.*} 1`, `state_bytes{.*} [1-9]\d+`, `watermark_timestamp_seconds{.*} 1.577836812e\+09`,
		} {
			assert.Regexp(c, "(?m)^event_window_"+sample+"$", served)
		}
	}, patience, 10*poll)

	var names, documented []string
	for _, match := range regexp.MustCompile(`# TYPE event_window_(\w+) (\w+)`).FindAllStringSubmatch(served, -1) {
		names = append(names, fmt.Sprint(match[1:]))
	}
	for _, match := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| (counter|gauge|histogram) ").FindAllStringSubmatch(manual(t, "metrics.md"), -1) {
		documented = append(documented, fmt.Sprint(match[1:]))
	}
	assert.ElementsMatch(t, documented, names)
}
