//go:build integration

package prometheus

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const rulesDir = "../../config/prometheus"

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Dir, cmd.Stdin = rulesDir, strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "promtool %v: %s", args, out)
}

func TestPromtoolPassesTheRules(t *testing.T) {
	promtool(t, "", "check", "rules", "alerts.yml")
	promtool(t, "", "test", "rules", "alerts_test.yml")
}

func TestPromtoolPassesAScrape(t *testing.T) {
	promtool(t, startPipeline(t).scrapeAfterOneOfEach(t), "check", "metrics")
}

// The rules run as shipped, so those that wait for minutes get as far as pending.
func TestPrometheusRaisesEachAlert(t *testing.T) {
	p := startPipeline(t)
	p.scrapeAfterOneOfEach(t)
	target := httptest.NewServer(p)
	t.Cleanup(target.Close)
	address := startPrometheus(t, target.Listener.Addr().String())

	require.EventuallyWithT(t, func(t *assert.CollectT) {
		p.send(t, lateEvent)
		assert.ElementsMatch(t, []string{
			"EventWindowWatermarkStuck running pending",
			"EventWindowWatermarkNeverStarted waiting pending",
			"EventWindowLateShareRising running pending",
			"EventWindowRejectingEvents running firing",
			"EventWindowRejectingEvents waiting firing",
		}, activeAlerts(t, address))
	}, time.Minute, 100*time.Millisecond)

	p.send(t, `{"at":"2020-06-27T10:00:30Z"}`)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.NotContains(t, activeAlerts(t, address), "EventWindowWatermarkStuck running pending")
	}, time.Minute, 100*time.Millisecond)
}

func startPrometheus(t *testing.T, target string) (address string) {
	t.Helper()
	rules, err := filepath.Abs(filepath.Join(rulesDir, "alerts.yml"))
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), fmt.Appendf(nil, `
global: { scrape_interval: 1s, evaluation_interval: 250ms }
rule_files: [ %q ]
scrape_configs: [ { job_name: tidemark, static_configs: [ { targets: [ %q ] } ] } ]
`, rules, target), 0o600))

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	address = listener.Addr().String()

	cmd := exec.CommandContext(t.Context(), "prometheus", "--config.file=prometheus.yml",
		"--storage.tsdb.path=data", "--web.listen-address="+address, "--log.level=warn")
	cmd.Dir, cmd.Stderr = dir, t.Output()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it by then.
	return address
}

// activeAlerts gives each alert as "name label state".
func activeAlerts(t require.TestingT, address string) []string {
	response, err := http.Get("http://" + address + "/api/v1/alerts")
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	require.Equal(t, http.StatusOK, response.StatusCode)

	var body struct {
		Data struct {
			Alerts []struct {
				Labels map[string]string
				State  string
			}
		}
	}
	require.NoError(t, json.NewDecoder(response.Body).Decode(&body))
	var alerts []string
	for _, alert := range body.Data.Alerts {
		alerts = append(alerts, alert.Labels["alertname"]+" "+alert.Labels["label"]+" "+alert.State)
	}
	return alerts
}
