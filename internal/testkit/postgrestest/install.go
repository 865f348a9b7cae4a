//go:build unix

package postgrestest

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// findBinDir looks on PATH, then where Debian keeps the server's programs.
func findBinDir(t testing.TB) string {
	t.Helper()
	if initdb, err := exec.LookPath("initdb"); err == nil {
		// The other programs lie beside the real file, and may have no link.
		initdb, err = filepath.EvalSymlinks(initdb)
		require.NoError(t, err)
		return filepath.Dir(initdb)
	}
	found, err := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	require.NoError(t, err)
	require.NotEmpty(t, found, "no initdb on PATH or in /usr/lib/postgresql/*/bin: install PostgreSQL")
	return filepath.Dir(found[len(found)-1])
}

// serverAccount is nil, meaning our own, unless we are root, as whom
// PostgreSQL refuses to run.
func serverAccount(t testing.TB) *syscall.Credential {
	t.Helper()
	if os.Geteuid() != 0 {
		return nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		account, err = user.Lookup("nobody")
	}
	require.NoError(t, err, "PostgreSQL needs an account other than root")
	uid, err := strconv.ParseUint(account.Uid, 10, 32)
	require.NoError(t, err)
	gid, err := strconv.ParseUint(account.Gid, 10, 32)
	require.NoError(t, err)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}
