package plugins_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/plugins"
)

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, patience, 5*time.Millisecond, what)
}

func signalPlugin(t testing.TB, client *plugins.Client, signal syscall.Signal) {
	t.Helper()
	pid := client.Status().PID
	require.Positive(t, pid)
	require.NoError(t, syscall.Kill(pid, signal))
}

// ended counts a zombie, since a container may have nobody to reap it.
func ended(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
}

func TestARestartBringsBackTheLiveRevisions(t *testing.T) {
	client, ctx := start(t, role("puppet")), t.Context()
	configure(t, client, "r1", "r2", "r3")
	require.NoError(t, client.Release(ctx, "r1"))
	for restarts := 1; restarts <= 3; restarts++ {
		_, err := order(ctx, client, "r2", "crash")
		require.EqualError(t, err, "its process ended")
		for _, revision := range []string{"r2", "r3"} {
			_, err = order(ctx, client, revision, "ann")
			require.NoError(t, err, "a query waits for the new process")
		}
		_, err = order(ctx, client, "r1", "ann")
		require.ErrorIs(t, err, plugins.ErrUnknownRevision)
		assert.Equal(t, restarts, client.Status().Restarts)
	}
}

func TestThePinIsCheckedAtEveryStart(t *testing.T) {
	config := pinnedScript(t)
	client := start(t, config)
	configure(t, client, "r1")
	script, err := os.ReadFile(config.Path)
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(config.Path, []byte(string(script)+"# changed\n"), 0o700))
	signalPlugin(t, client, syscall.SIGKILL)
	eventually(t, "the change is noticed", func() bool { return strings.Contains(client.Status().LastError, "not the pinned") })
	_, err = order(t.Context(), client, "r1", "ann")
	require.ErrorContains(t, err, "its process is down")

	require.NoError(t, os.WriteFile(config.Path, script, 0o700))
	eventually(t, "it is back", func() bool { return client.Status().Up })
	_, err = order(t.Context(), client, "r1", "ann")
	require.NoError(t, err)
}

func TestADeadlockedPluginIsReplaced(t *testing.T) {
	t.Parallel()
	config := role("puppet")
	config.Timeout = 200 * time.Millisecond
	client := start(t, config)
	configure(t, client, "r1")
	_, err := order(t.Context(), client, "r1", "hang")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	eventually(t, "it is replaced", func() bool { return client.Status().Restarts > 0 })
	assert.Equal(t, "its process stopped answering", client.Status().LastError)
}

func TestAnAnswerToNoQueryEndsTheProcess(t *testing.T) {
	t.Parallel()
	client := start(t, role("unasked"))
	pid := client.Status().PID
	d, err := order(t.Context(), client, "r1", "ann")
	require.ErrorContains(t, err, "which is not open")
	assert.False(t, d.Allowed)
	eventually(t, "it is replaced", func() bool { return ended(pid) && client.Status().Up })
}

func TestCloseEndsAStoppedPlugin(t *testing.T) {
	t.Parallel()
	client := start(t, role("puppet"))
	pid := client.Status().PID
	signalPlugin(t, client, syscall.SIGSTOP)
	require.NoError(t, client.Close())
	assert.True(t, ended(pid))
}

func TestAKilledHostLeavesNothingBehind(t *testing.T) {
	sockets, err := os.MkdirTemp("", "host") //nolint:usetesting // t.TempDir is too long for a socket
	require.NoError(t, err)
	defer os.RemoveAll(sockets)
	host := exec.Command(role("host").Path, "host")
	host.Env = append(os.Environ(), "TMPDIR="+sockets)
	out, err := host.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, host.Start())
	var pid int
	_, err = fmt.Fscan(out, &pid)
	require.NoError(t, err)
	require.False(t, ended(pid))

	require.NoError(t, host.Process.Kill())
	require.Error(t, host.Wait())
	eventually(t, "the plugin ends", func() bool { return ended(pid) })
	left, err := os.ReadDir(sockets)
	require.NoError(t, err)
	assert.Empty(t, left)
}

// One operation lasts from a crash to the first answer, with the back-off at
// its longest from the eighth on.
func BenchmarkRecovery(b *testing.B) {
	client := start(b, role("puppet"))
	configure(b, client, "r1")
	var longest time.Duration
	for b.Loop() {
		crashed := time.Now()
		_, err := order(b.Context(), client, "r1", "crash")
		require.Error(b, err)
		_, err = order(b.Context(), client, "r1", "ann")
		require.NoError(b, err)
		longest = max(longest, time.Since(crashed))
	}
	b.ReportMetric(float64(longest.Milliseconds()), "longest-ms")
}
