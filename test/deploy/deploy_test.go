//go:build unix

// Package deploy_test runs what the Kubernetes manifests would run, with the real binary and no cluster.
package deploy_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"example.com/tidemark/internal/testkit/connecttest"
	"example.com/tidemark/internal/testkit/kafkatest"
)

// manifest has the fields of a file's ConfigMap and of its workload.
type manifest struct {
	Data map[string]string
	Spec struct {
		Template struct {
			Spec struct {
				Grace    int `yaml:"terminationGracePeriodSeconds"`
				Security struct {
					User  string `yaml:"runAsUser"`
					Group string `yaml:"runAsGroup"`
				} `yaml:"securityContext"`
				Containers []container
			}
		}
	}
}

type container struct {
	Args      []string
	Env       []struct{ Name, Value string }
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
	Resources struct{ Limits struct{ Memory string } }
	Mounts    []mount `yaml:"volumeMounts"`
}

type mount struct {
	Name string
	Path string `yaml:"mountPath"`
}

type probe struct {
	Get struct{ Path string } `yaml:"httpGet"`
}

func read(t *testing.T, path string) []byte {
	text, err := os.ReadFile(filepath.Join(connecttest.Root(t), path))
	require.NoError(t, err)
	return text
}

// instruction is the argument of the Dockerfile's last instruction of a kind.
func instruction(t *testing.T, kind string) string {
	all := regexp.MustCompile(`(?m)^`+kind+` (.*)$`).FindAllSubmatch(read(t, "Dockerfile"), -1)
	require.NotEmpty(t, all, kind)
	return string(all[len(all)-1][1])
}

func readManifest(t *testing.T, name string) (m manifest) {
	documents := yaml.NewDecoder(bytes.NewReader(read(t, "deploy/kubernetes/"+name)))
	for {
		err := documents.Decode(&m)
		if errors.Is(err, io.EOF) {
			require.Len(t, m.Spec.Template.Spec.Containers, 1)
			return m
		}
		require.NoError(t, err)
	}
}

func TestTheImageBuildsWithTheModulesGo(t *testing.T) {
	version := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindSubmatch(read(t, "go.mod"))
	assert.Contains(t, string(read(t, "Dockerfile")), "golang:"+string(version[1])+"\n")
	assert.Contains(t, instruction(t, "RUN"), "CGO_ENABLED=0", "an empty image has no C library")
}

func TestManifestsFitTheImageAndTheirConfigs(t *testing.T) {
	for name, partitions := range map[string]uint64{"state-directory.yaml": 1, "state-kafka.yaml": 8} {
		m := readManifest(t, name)
		pod := m.Spec.Template.Spec
		assert.Equal(t, instruction(t, "USER"), pod.Security.User+":"+pod.Security.Group)
		assert.NotEqual(t, "0", pod.Security.User)

		var config struct {
			Timeout time.Duration `yaml:"shutdown_timeout"`
			Buffer  map[string]struct {
				State  struct{ Directory string }
				Limits map[string]string
			}
		}
		require.NoError(t, yaml.Unmarshal([]byte(m.Data["config.yaml"]), &config))
		assert.Positive(t, config.Timeout)
		assert.Greater(t, time.Duration(pod.Grace)*time.Second, config.Timeout+time.Second)

		window := config.Buffer["event_window"]
		memory, err := humanize.ParseBytes(pod.Containers[0].Resources.Limits.Memory)
		require.NoError(t, err)
		state, err := humanize.ParseBytes(window.Limits["max_state_bytes"])
		require.NoError(t, err)
		assert.LessOrEqual(t, partitions*state, memory/2)
		if window.State.Directory != "" {
			assert.Contains(t, pod.Containers[0].Mounts, mount{"state", instruction(t, "WORKDIR")})
		}
	}
}

// startPod runs the container's command, with its volumes under root, and waits for its probes.
func startPod(t *testing.T, m manifest, root, brokers string) (terminate func()) {
	c := m.Spec.Template.Spec.Containers[0]
	require.Equal(t, "config", c.Mounts[0].Name)
	configs, working := filepath.Join(root, c.Mounts[0].Path), filepath.Join(root, instruction(t, "WORKDIR"))
	require.NoError(t, errors.Join(os.MkdirAll(configs, 0o700), os.MkdirAll(working, 0o700)))
	for name, text := range m.Data {
		require.NoError(t, os.WriteFile(filepath.Join(configs, name), []byte(text), 0o600))
	}

	command := exec.CommandContext(t.Context(), connecttest.Binary(t))
	command.Dir, command.Stderr = working, t.Output()
	for _, arg := range c.Args {
		command.Args = append(command.Args, strings.Replace(arg, c.Mounts[0].Path, configs, 1))
	}
	address := "127.0.0.1:" + kafkatest.FreePort(t)
	local := map[string]string{"KAFKA": brokers, "HTTP_ADDRESS": address}
	for _, variable := range c.Env {
		require.Contains(t, local, variable.Name)
		command.Env = append(command.Env, variable.Name+"="+local[variable.Name])
	}
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // It has been waited for, or the end of the test has killed it.

	for _, path := range []string{c.Liveness.Get.Path, c.Readiness.Get.Path, "/metrics"} {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			response, err := http.Get("http://" + address + path)
			require.NoError(c, err)
			require.NoError(c, response.Body.Close())
			assert.Equal(c, http.StatusOK, response.StatusCode, path)
		}, time.Minute, 20*time.Millisecond)
	}
	return func() {
		require.NoError(t, command.Process.Signal(syscall.SIGTERM))
		require.NoError(t, command.Wait())
	}
}

func TestAWindowOutlivesItsPod(t *testing.T) {
	for _, name := range []string{"state-directory.yaml", "state-kafka.yaml"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, root := readManifest(t, name), t.TempDir()
			cluster, _ := kafkatest.Fake(t)
			for _, topic := range []string{"orders", "orders-result", "orders-late", "orders-rejected"} {
				cluster.CreateTopic(t, topic, 1, nil)
			}
			await := func(topic string) string {
				require.Eventually(t, func() bool { return len(cluster.Consume(t, topic)) > 0 }, time.Minute, 50*time.Millisecond)
				return string(cluster.Consume(t, topic)[0].Value)
			}

			cluster.Produce(t, kafkatest.Records("orders", 0, `{"ts":"2025-01-01T00:00:01Z","region":"eu","amount":10}`, `broken`)...)
			terminate := startPod(t, m, root, cluster.Addr)
			assert.Equal(t, "broken", await("orders-rejected"))
			terminate()

			cluster.Produce(t, kafkatest.Records("orders", 0,
				`{"ts":"2025-01-01T00:00:02Z","region":"eu","amount":5}`, `{"ts":"2025-01-01T00:02:00Z","region":"eu","amount":1}`)...)
			terminate = startPod(t, m, root, cluster.Addr)
			assert.Contains(t, await("orders-result"), `"revenue":15`)
			terminate()
		})
	}
}
