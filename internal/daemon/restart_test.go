package daemon_test

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/daemon/api"
	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
	"github.com/yarn-authzd/authzd/internal/testing/pgtest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

func decideWithKey(t *testing.T, d *daemontest.Daemon, key, request string) entity.Decision {
	t.Helper()
	return daemontest.JSON[entity.Decision](t, d.Want(200, "POST /v1/decisions", request, "Idempotency-Key", key))
}

func recordedDecisions(d *daemontest.Daemon) int {
	return strings.Count(d.Want(200, "GET /v1/audit/export?kind=decision", "").Body, "\n")
}

func TestACallThatIsSentAgainIsRecordedOnce(t *testing.T) {
	t.Parallel()
	const batch = `{"requests":[` + maria + `,` + maria + `,` + eve + `]}`
	state, args := t.TempDir(), []string{"--policy", policyFolder(t), "--providers", "in-process"}
	d := daemontest.Run(t, state, nil, args...)

	answers := make([]daemontest.Answer, 8)
	var clients sync.WaitGroup
	for i := range answers {
		clients.Go(func() { answers[i], _ = d.Send("POST /v1/decisions", maria, "Idempotency-Key", "a") })
	}
	clients.Wait()
	first := decideWithKey(t, d, "a", maria)
	require.True(t, first.Allowed)
	for _, answer := range answers {
		assert.Equal(t, first, daemontest.JSON[entity.Decision](t, answer))
	}
	assert.Equal(t, 1, recordedDecisions(d))
	d.Want(200, "GET /v1/audit/records/"+first.ID, "")

	assert.False(t, decideWithKey(t, d, "a", eve).Allowed, "the same key with another request is another question")
	assert.NotEqual(t, first.ID, decideWithKey(t, d, "b", maria).ID)
	batched := d.Want(200, "POST /v1/decisions/batch", batch, "Idempotency-Key", "c").Body
	assert.Equal(t, 6, recordedDecisions(d))

	kill(t, d)
	d = daemontest.Run(t, state, nil, args...)
	assert.Equal(t, first, decideWithKey(t, d, "a", maria))
	assert.Equal(t, batched, d.Want(200, "POST /v1/decisions/batch", batch, "Idempotency-Key", "c").Body)
	assert.Equal(t, 6, recordedDecisions(d))
}

func TestAnAnswerInTheSpoolIsRememberedAfterACrash(t *testing.T) {
	server, state := pgtest.New(t), t.TempDir()
	env := []string{"AUTHZD_AUDIT_URL=" + server.NewDatabase(t)}
	args := []string{"--policy", policyFolder(t), "--providers", "in-process", "--audit-spool"}
	d := daemontest.Run(t, state, env, args...)
	server.Crash()
	first := decideWithKey(t, d, "a", maria)
	require.True(t, first.Allowed)
	kill(t, d)

	d = daemontest.Run(t, state, env, args...)
	assert.Equal(t, first, decideWithKey(t, d, "a", maria))
	server.Start()
	awaitLog(t, d, "the audit store is back")
	assert.Equal(t, 1, recordedDecisions(d))
}

func TestAFailureIsNotRememberedAsAnAnswer(t *testing.T) {
	t.Parallel()
	d := daemontest.Run(t, t.TempDir(), nil, "--policy", policyFolder(t), "--providers", "in-process")
	d.LimitFileSize("1")
	require.Equal(t, entity.AuditError, decideWithKey(t, d, "a", maria).Reasons[0].Code)
	d.LimitFileSize("unlimited")
	awaitLog(t, d, "the audit store is back")
	assert.True(t, decideWithKey(t, d, "a", maria).Allowed)
}

// hold sends the start of a call, and then neither sends nor reads any more.
func hold(t *testing.T, d *daemontest.Daemon, call, headers string) *bufio.Reader {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(d.URL, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.(*net.TCPConn).SetReadBuffer(4096))
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\n%s", call, d.Token, headers)
	return bufio.NewReader(conn)
}

// The next daemon waits only 3 s for the state folder, so it starts only if the stop is prompt.
func TestStalledClientsDoNotDelayTheNextDaemon(t *testing.T) {
	testenv.Slow(t)
	state, args := t.TempDir(), []string{"--policy", policyFolder(t), "--providers", "in-process", "--read-timeout", "1h"}
	d := daemontest.Run(t, state, nil, args...)
	large := `{"user":"maria","queue":"etl","application":{"name":"` + strings.Repeat("x", 10_000) + `"}}`
	d.Want(200, "POST /v1/decisions/batch", `{"requests":[`+strings.Repeat(large+",", 799)+large+`]}`)

	hold(t, d, "POST /v1/decisions", "")
	for _, answer := range []*bufio.Reader{
		hold(t, d, "POST /v1/decisions", "Expect: 100-continue\r\nContent-Length: 50\r\n\r\n"),
		hold(t, d, "GET /v1/audit/export", "\r\n"),
	} {
		_, err := answer.ReadString('\n')
		require.NoError(t, err, "the call is being served")
	}
	require.NoError(t, d.Process.Signal(syscall.SIGTERM))
	next := daemontest.Run(t, state, nil, args...)
	require.NoError(t, d.Wait())
	next.Want(200, "POST /v1/decisions", maria)
}

func TestWithSocketActivationACallWaitsForTheNextDaemon(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	socket, err := listener.File()
	require.NoError(t, err)
	defer socket.Close()
	state, policy := t.TempDir(), policyFolder(t)
	activate := func() *daemontest.Daemon {
		// As systemd does, the shell names the process that the socket is for.
		cmd := exec.Command("sh", "-c", `LISTEN_PID=$$ LISTEN_FDS=1 exec "$@"`, "sh", testenv.Binary(t), "serve", "--state", state, "--policy", policy)
		cmd.Args = append(cmd.Args, "--listen", "127.0.0.1:0")
		cmd.ExtraFiles = []*os.File{socket}
		return daemontest.RunCommand(t, state, cmd)
	}
	d := activate()
	require.Equal(t, "http://"+listener.Addr().String(), d.URL)
	for _, provider := range daemontest.JSON[api.Status](t, d.Want(200, "GET /v1/status", "")).Providers {
		ours, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", socket.Fd())) // only Linux has it
		open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", provider.PID))
		for _, descriptor := range open {
			target, _ := os.Readlink(descriptor)
			assert.NotEqual(t, ours, target, "a provider has the socket")
		}
	}
	terminate(t, d)

	waiting := hold(t, d, "POST /v1/decisions", fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(maria), maria))
	activate()
	line, err := waiting.ReadString('\n')
	require.NoError(t, err)
	assert.Contains(t, line, "200 OK")
}
