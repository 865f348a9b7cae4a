//go:build unix

// Package postgrestest runs a throwaway PostgreSQL server on loopback, which a
// test can stop, crash and start again. A machine without PostgreSQL fails the
// test, so callers belong behind the integration build tag.
package postgrestest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// Password is the password in every server's DSN. The server checks it.
const Password = "loopback-only-pw"

const (
	superuser    = "tidemark"
	startTimeout = time.Minute
)

// Server is one PostgreSQL cluster. Its port and data outlive a restart.
// Call its methods from the test's own goroutine.
type Server struct {
	t       testing.TB
	binDir  string
	dir     string
	port    int
	account *syscall.Credential
	process *os.Process   // nil while stopped
	exited  chan struct{} // closed once process has ended
}

// New creates a cluster, starts it, and removes it when the test ends.
func New(t testing.TB) *Server {
	t.Helper()
	s := newServer(t)
	passwordFile := s.writeFile("password", Password)
	out, err := s.command("initdb", "--pgdata=data", "--username="+superuser, "--pwfile="+passwordFile,
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync").CombinedOutput()
	require.NoError(t, err, "initdb: %s", out)

	s.Start()
	return s
}

func newServer(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, binDir: findBinDir(t), account: serverAccount(t), port: freePort(t)}
	var err error
	s.dir, err = os.MkdirTemp("", "postgrestest") //nolint:usetesting // The server's account cannot enter t.TempDir.
	require.NoError(t, err)
	t.Cleanup(func() {
		s.Crash()
		require.NoError(t, os.RemoveAll(s.dir))
	})
	s.own(s.dir)
	return s
}

func (s *Server) writeFile(name, text string) (path string) {
	path = filepath.Join(s.dir, name)
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	s.own(path)
	return path
}

func (s *Server) own(path string) {
	if s.account != nil {
		require.NoError(s.t, os.Chown(path, int(s.account.Uid), int(s.account.Gid)))
	}
}

// DSN is the URL of the server's database, as its superuser.
func (s *Server) DSN() string { return dsn(s.port) }

func dsn(ports ...int) string {
	hosts := make([]string, len(ports))
	for i, port := range ports {
		hosts[i] = fmt.Sprint("127.0.0.1:", port)
	}
	return fmt.Sprintf("postgres://%s:%s@%s/postgres?sslmode=disable", superuser, Password, strings.Join(hosts, ","))
}

// Start starts a stopped server and waits until it takes connections.
func (s *Server) Start() {
	s.t.Helper()
	require.Nil(s.t, s.process, "PostgreSQL is already running")

	log, err := os.Create(filepath.Join(s.dir, "log"))
	require.NoError(s.t, err)
	defer func() { require.NoError(s.t, log.Close()) }()

	// Without fsync a commit still survives the server's crash, if not the machine's.
	cmd := s.command("postgres", "-D", "data", "-p", strconv.Itoa(s.port), "-c", "listen_addresses=127.0.0.1",
		"-c", "unix_socket_directories=", "-c", "fsync=off", "-c", "timezone=UTC")
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(s.t, cmd.Start())
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()

	if err := s.awaitReady(); err != nil {
		out, _ := os.ReadFile(log.Name())
		require.NoError(s.t, err, "PostgreSQL did not start: %s", out)
	}
}

// Stop shuts the server down cleanly, cutting off its clients.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Crash ends the server with no checkpoint, so that Start must recover.
func (s *Server) Crash() { s.end(syscall.SIGQUIT) }

// Restart is Stop followed by Start.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.Start()
}

// Query runs one statement on a fresh connection and returns its rows as
// PostgreSQL prints them, with "NULL" for a null.
func (s *Server) Query(sql string) ([][]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.DSN())
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close(ctx) }()

	result := conn.PgConn().ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	var rows [][]string
	for _, values := range result.Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
			if value == nil {
				row[i] = "NULL"
			}
		}
		rows = append(rows, row)
	}
	return rows, result.Err
}

// MustQuery is Query, failing the test on an error.
func (s *Server) MustQuery(sql string) [][]string {
	s.t.Helper()
	rows, err := s.Query(sql)
	require.NoError(s.t, err)
	return rows
}

func (s *Server) awaitReady() error {
	deadline := time.After(startTimeout)
	for {
		_, err := s.Query("SELECT 1")
		if err == nil {
			return nil
		}
		select {
		case <-s.exited:
			return err
		case <-deadline:
			return err
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func (s *Server) end(signal syscall.Signal) {
	if s.process == nil {
		return
	}
	_ = s.process.Signal(signal) // It fails only if the server has already gone.
	<-s.exited
	s.process = nil
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.binDir, program), args...)
	cmd.Dir = s.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.account}
	return cmd
}

func freePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().(*net.TCPAddr).Port
}
