package daemon_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/daemon/api"
	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
	"github.com/yarn-authzd/authzd/plugins"
)

func authzd(t *testing.T, args ...string) (string, error) {
	output, err := exec.Command(testenv.Binary(t), args...).CombinedOutput()
	return string(output), err
}

func awaitLog(t *testing.T, d *daemontest.Daemon, text string) {
	t.Helper()
	require.Eventually(t, func() bool { return strings.Contains(d.Log(), text) }, time.Minute, 5*time.Millisecond, text)
}

func TestASecondDaemonOnOneFolderIsRefused(t *testing.T) {
	t.Parallel()
	policy := policyFolder(t)
	d := daemontest.Run(t, t.TempDir(), nil, "--policy", policy)
	output, err := authzd(t, "serve", "--policy", policy, "--state", d.State, "--listen", "127.0.0.1:0")
	require.EqualError(t, err, "exit status 2")
	assert.Contains(t, output, fmt.Sprintf("the state folder %s is in use by another authzd (process %d)", d.State, d.Process.Pid))
	d.Want(200, "POST /v1/decisions", maria)
}

func TestNoSecretIsInSight(t *testing.T) {
	d := daemontest.Run(t, t.TempDir(), []string{"PGPASSWORD=hunter2"}, "--policy", policyFolder(t))
	status := daemontest.JSON[api.Status](t, d.Want(200, "GET /v1/status", ""))
	require.Len(t, status.Providers, 2, "plugin processes are the default")
	seen := d.Log()
	for _, provider := range status.Providers {
		for _, name := range []string{"cmdline", "environ"} {
			content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", provider.PID, name)) // only Linux has it
			seen += string(content)
		}
	}
	files, err := os.ReadDir(d.State)
	require.NoError(t, err)
	for _, file := range files {
		info, err := file.Info()
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), info.Mode(), file.Name())
		if content, _ := os.ReadFile(filepath.Join(d.State, file.Name())); file.Name() != "token" {
			seen += string(content)
		}
	}
	assert.False(t, strings.Contains(seen, d.Token) || strings.Contains(seen, "hunter2"))
}

func TestSignalsAndSystemd(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(shortTemp(t), "notify")
	systemd, err := net.ListenPacket("unixgram", socket)
	require.NoError(t, err)
	defer systemd.Close()
	policy := policyFolder(t)
	d := daemontest.Run(t, t.TempDir(), []string{"NOTIFY_SOCKET=" + socket}, "--policy", policy, "--log-format", "json", "--read-timeout", "1h")
	message := make([]byte, 64)
	n, _, err := systemd.ReadFrom(message)
	require.NoError(t, err)
	assert.Equal(t, "READY=1", string(message[:n]))

	require.NoError(t, os.WriteFile(filepath.Join(policy, "capacity-scheduler.xml"), []byte(policytest.XML("root.queues=etl")), 0o600))
	require.NoError(t, d.Process.Signal(syscall.SIGHUP))
	awaitLog(t, d, `"cause":"SIGHUP"`)

	// A request that is half sent at SIGTERM is still decided, by providers that are still there.
	conn, err := net.Dial("tcp", strings.TrimPrefix(d.URL, "http://"))
	require.NoError(t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "POST /v1/decisions HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", d.Token, len(eve))
	reader := bufio.NewReader(conn)
	_, err = reader.ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, d.Process.Signal(syscall.SIGTERM))
	awaitLog(t, d, `"msg":"stopping"`)
	fmt.Fprint(conn, eve)
	answer, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Contains(t, string(answer), `"allowed":true`)
	require.NoError(t, d.Wait())
}

func TestTheAdmissionPluginIsAudited(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	host, err := plugins.StartAdmission(t.Context(), plugins.Config{
		Path: testenv.Binary(t), Args: []string{"plugin", "admission", "--policy", policyFolder(t), "--state", state}, Timeout: time.Minute,
	})
	require.NoError(t, err)
	defer host.Close()
	decision := host.Decide(t.Context(), entity.Request{Subject: entity.Subject{User: "maria"}, Queue: "etl"})
	require.True(t, decision.Allowed)
	shown, err := authzd(t, "audit", "show", decision.ID, "--state", state)
	require.NoError(t, err, shown)
	assert.Contains(t, shown, "capacity-scheduler.xml:3  <property><name>yarn.scheduler.capacity.root.acl_submit_applications")
}

func TestFollowingResumes(t *testing.T) {
	t.Parallel()
	d := daemontest.Start(t, t.TempDir(), "--policy", policyFolder(t))
	ask := func() string { return daemontest.JSON[entity.Decision](t, d.Want(200, "POST /v1/decisions", maria)).ID }
	follow := func(args ...string) {
		before := ask()
		cmd := exec.CommandContext(t.Context(), testenv.Binary(t), append(args, "--follow", "--kind", "decision", "--state", d.State)...)
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		lines := bufio.NewScanner(out)
		require.True(t, lines.Scan())
		assert.Contains(t, lines.Text(), before)
		during := ask()
		require.True(t, lines.Scan())
		assert.Contains(t, lines.Text(), during)
		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		assert.False(t, lines.Scan())
		require.NoError(t, cmd.Wait())
	}
	cursor := filepath.Join(t.TempDir(), "cursor")
	follow("audit", "export", "--cursor-file", cursor)
	follow("audit", "export", "--cursor-file", cursor)
	follow("audit", "list", "--json", "--limit", "1")
}
