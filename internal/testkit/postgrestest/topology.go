//go:build unix

package postgrestest

import (
	"fmt"
	"net"
	"os/exec"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// NewStandby starts a read-only copy that follows s.
func (s *Server) NewStandby() *Server {
	s.t.Helper()
	standby := newServer(s.t)
	out, err := standby.command("pg_basebackup", "--pgdata=data", "--dbname="+s.DSN(), "--write-recovery-conf", "--checkpoint=fast", "--no-sync").CombinedOutput()
	require.NoError(s.t, err, "pg_basebackup: %s", out)
	standby.Start()
	return standby
}

// SwitchOverTo promotes a standby, and brings s back as one.
func (s *Server) SwitchOverTo(standby *Server) {
	s.t.Helper()
	s.Stop()
	standby.MustQuery("SELECT pg_promote()")
	s.writeFile("data/standby.signal", "")
	s.Start()
}

// DSNOfAll names several servers, in order.
func DSNOfAll(servers ...*Server) string {
	ports := make([]int, len(servers))
	for i, s := range servers {
		ports[i] = s.port
	}
	return dsn(ports...)
}

// StartPgBouncer pools one connection to s in transaction mode, until the test ends, and returns its DSN.
func (s *Server) StartPgBouncer() string {
	s.t.Helper()
	port := freePort(s.t)
	users := s.writeFile("users", fmt.Sprintf("%q %q\n", superuser, Password))
	config := s.writeFile("pgbouncer.ini", fmt.Sprintf(`[databases]
postgres = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = transaction
default_pool_size = 1
`, s.port, port, users))

	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer" // Debian's is not on a user's PATH.
	}
	cmd := exec.Command(program, config)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.account}
	require.NoError(s.t, cmd.Start(), "install PgBouncer")
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill() // It may have ended already.
		_ = cmd.Wait()
	})
	require.Eventually(s.t, func() bool {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && conn.Close() == nil
	}, startTimeout, 25*time.Millisecond, "PgBouncer did not start")
	return dsn(port)
}
