package pgtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

// bouncerSettings give each transaction the session that has waited longest, so
// that one client meets them all.
const bouncerSettings = `[databases]
* = host=%[1]s port=5432

[pgbouncer]
unix_socket_dir = %[1]s
listen_port = 6432
auth_type = plain
auth_file = %[1]s/users
pool_mode = transaction
server_round_robin = 1
`

// ThroughBouncer starts a PgBouncer in transaction mode, and returns the URL that
// leads through it to one of the server's databases.
func (s *Server) ThroughBouncer(t testing.TB, url string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	testenv.Need(t, err == nil, "PgBouncer")
	settings := filepath.Join(s.dir, "pgbouncer.ini")
	require.NoError(t, os.WriteFile(settings, fmt.Appendf(nil, bouncerSettings, s.dir), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "users"), fmt.Appendf(nil, "%q %q\n", "authzd", Password), 0o644))

	cmd := exec.Command(program, settings)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.owner}
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	require.Eventually(t, func() bool {
		conn, err := net.Dial("unix", filepath.Join(s.dir, ".s.PGSQL.6432"))
		return err == nil && conn.Close() == nil
	}, time.Minute, 10*time.Millisecond, "PgBouncer did not start")
	return strings.Replace(url, "port=5432", "port=6432", 1)
}
