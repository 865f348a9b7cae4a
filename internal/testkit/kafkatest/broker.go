package kafkatest

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
)

// Broker is a real Apache Kafka broker. It keeps its ports and data over a restart.
type Broker struct {
	Cluster
	id             int
	controllerPort string
	args           []string
	logPath        string
	process        *exec.Cmd
	exited         chan struct{}
}

// Start runs a broker until the test ends, and fails the test if it cannot.
// Settings are NAME=VALUE, in which ${port} and ${controller_port} are replaced.
// Topics are not created on first use unless a setting says so.
func Start(t testing.TB, settings ...string) *Broker {
	t.Helper()
	return start(t, 1, settings)
}

// Join starts another broker in b's cluster. Only b is a controller, and it keeps
// the offsets and the transactions, so a test may stop every other broker.
func (b *Broker) Join(t testing.TB, id int) *Broker {
	t.Helper()
	admin := kadm.NewClient(b.Client(t))
	defer admin.Close()
	// The first search for a coordinator creates its topic, on the brokers that there are.
	require.Eventually(t, func() bool {
		return admin.FindGroupCoordinators(t.Context(), "any").Ok() && admin.FindTxnCoordinators(t.Context(), "any").Ok()
	}, patience, 100*time.Millisecond)
	return start(t, id, []string{
		"process.roles=broker", "node.id=" + strconv.Itoa(id),
		"listeners=PLAINTEXT://127.0.0.1:${port}", "controller.quorum.voters=1@127.0.0.1:" + b.controllerPort,
	})
}

func start(t testing.TB, id int, settings []string) *Broker {
	t.Helper()
	dir := t.TempDir()
	ports := map[string]string{"port": FreePort(t), "controller_port": FreePort(t)}
	b := &Broker{
		Cluster: Cluster{Addr: "127.0.0.1:" + ports["port"]},
		id:      id, controllerPort: ports["controller_port"],
		logPath: filepath.Join(dir, "broker.log"),
		args: []string{
			"--dir", dir, "--port", ports["port"], "--controller-port", ports["controller_port"],
			"--set", "auto.create.topics.enable=false",
		},
	}
	for _, setting := range settings {
		b.args = append(b.args, "--set", os.Expand(setting, func(name string) string { return ports[name] }))
	}
	t.Cleanup(b.Kill)
	b.Restart(t)
	return b
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// Stop shuts the broker down in good order.
func (b *Broker) Stop() { b.end(syscall.SIGTERM) }

// Kill ends the broker as a crash would.
func (b *Broker) Kill() { b.end(syscall.SIGKILL) }

func (b *Broker) end(signal os.Signal) {
	if b.process == nil {
		return
	}
	_ = b.process.Process.Signal(signal) // It may have ended by itself.
	<-b.exited
	b.process = nil
}

// Restart stops the broker if it runs, starts it, and waits until it serves.
func (b *Broker) Restart(t testing.TB) {
	t.Helper()
	b.Stop()
	log, err := os.Create(b.logPath)
	require.NoError(t, err)
	_, thisFile, _, _ := runtime.Caller(0)
	process := exec.Command(filepath.Join(filepath.Dir(thisFile), "..", "..", "..", "scripts", "kafka-broker"), b.args...)
	process.Stdout, process.Stderr = log, log
	require.NoError(t, process.Start())
	exited := make(chan struct{})
	b.process, b.exited = process, exited
	go func() {
		_ = process.Wait() // A signal is how it ends, and the log says why otherwise.
		_ = log.Close()
		close(exited)
	}()

	deadline := time.After(2 * patience) // The first run downloads Kafka.
	for !b.serves(t) {
		select {
		case <-time.After(200 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(b.logPath)
		require.FailNow(t, "the Kafka broker did not start", "%s", output)
	}
}

func (b *Broker) serves(t testing.TB) bool {
	admin := kadm.NewClient(b.Client(t))
	defer admin.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	metadata, err := admin.BrokerMetadata(ctx)
	return err == nil && slices.Contains(metadata.Brokers.NodeIDs(), int32(b.id))
}
