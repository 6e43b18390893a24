package reload_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/daemon/reload"
	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
	"github.com/yarn-authzd/authzd/internal/testing/pgtest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

// policyOf gives everyone priority n, and a life of n minutes.
func policyOf(n int) string {
	return fmt.Sprintf("version: 1\nmax-priority: %d\nqueues: {default: {submit: everyone, default-priority: %[1]d, lifetime: {max: %[1]dm}}}\n", n)
}

func write(t testing.TB, path, content string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

// replace puts a file in place by renaming.
func replace(t testing.TB, path, content string) {
	t.Helper()
	write(t, path+".new", content)
	require.NoError(t, os.Rename(path+".new", path))
}

// run starts a daemon as a process of its own.
func run(t *testing.T, state string, args ...string) *daemontest.Daemon {
	t.Helper()
	return daemontest.Run(t, state, nil, append([]string{"--providers", "in-process"}, args...)...)
}

func kill(t *testing.T, d *daemontest.Daemon) {
	t.Helper()
	require.NoError(t, d.Process.Kill())
	require.Error(t, d.Wait())
}

func decide(t testing.TB, d *daemontest.Daemon, user string) entity.Decision {
	t.Helper()
	return daemontest.JSON[entity.Decision](t, d.Want(http.StatusOK, "POST /v1/decisions", `{"user": "`+user+`"}`))
}

func status(t testing.TB, d *daemontest.Daemon) reload.Status {
	t.Helper()
	return daemontest.JSON[struct {
		Reload reload.Status `json:"reload"`
	}](t, d.Want(http.StatusOK, "GET /v1/status", "")).Reload
}

func waitUntil(t testing.TB, d *daemontest.Daemon, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		require.False(t, time.Now().After(deadline), "waiting for %s\n%s", what, d.Log())
	}
}

func waitForPolicy(t *testing.T, d *daemontest.Daemon, n int) {
	t.Helper()
	waitUntil(t, d, fmt.Sprint("policy ", n), func() bool { return *decide(t, d, "ann").Priority == n })
}

// waitForFailure waits for an attempt to fail after change, and returns its error.
func waitForFailure(t *testing.T, d *daemontest.Daemon, change func()) string {
	t.Helper()
	before := status(t, d).Failed
	change()
	waitUntil(t, d, "a failed reload", func() bool { return status(t, d).Failed > before })
	return status(t, d).Error
}

func TestABadPolicyOrAFailingTestLeavesTheOldOneServing(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "authzd.yaml")
	write(t, file, policyOf(1))
	d := daemontest.Start(t, t.TempDir(), "--policy", file)
	for content, want := range map[string]string{
		policyOf(2) + "sumbit: everyone": `authzd.yaml:4:1: unknown key`,
		policyOf(2) + "tests: {name: mal stays out, request: {user: mal}, expect: {allowed: false}}": "mal stays out",
	} {
		write(t, file, content)
		assert.Contains(t, d.Want(http.StatusUnprocessableEntity, "POST /v1/reload", "").Body, want)
		assert.Contains(t, status(t, d).Error, want)
		assert.Equal(t, 1, *decide(t, d, "ann").Priority)
	}
	write(t, file, policyOf(3))
	d.Want(http.StatusOK, "POST /v1/reload", "")
	assert.Equal(t, 3, *decide(t, d, "ann").Priority)
	assert.Empty(t, status(t, d).Error)
}

func TestABadFileAndARestartAreNoOutage(t *testing.T) {
	t.Parallel()
	state, file := t.TempDir(), filepath.Join(t.TempDir(), "authzd.yaml")
	write(t, file, policyOf(1))
	d := daemontest.Run(t, state, nil, "--policy", file)
	write(t, file, policyOf(2))
	require.NoError(t, d.Process.Signal(syscall.SIGHUP))
	waitUntil(t, d, "the reload", func() bool { return status(t, d).Succeeded == 2 })
	write(t, file, "version: [")
	require.NoError(t, d.Process.Kill())
	_ = d.Wait()

	d = daemontest.Run(t, state, nil, "--policy", file)
	assert.Equal(t, 2, *decide(t, d, "ann").Priority)
	assert.Contains(t, status(t, d).Error, "the last good revision")
}

func TestAFullDiskKeepsTheLastGoodRevision(t *testing.T) {
	t.Parallel()
	state, file := t.TempDir(), filepath.Join(t.TempDir(), "authzd.yaml")
	write(t, file, "version: 1\nqueues: {default: {}}")
	// With the audit log elsewhere, a full disk does not stop a reload by itself.
	env := []string{"AUTHZD_AUDIT_URL=" + pgtest.New(t).NewDatabase(t)}
	d := daemontest.Run(t, state, env, "--policy", file, "--providers", "in-process")
	kept := func() string {
		content, err := os.ReadFile(filepath.Join(state, "last-good-policy.json"))
		require.NoError(t, err)
		return string(content)
	}
	before := kept()

	d.LimitFileSize("1")
	d.Want(http.StatusOK, "POST /v1/reload", "")
	assert.Equal(t, before, kept())

	write(t, file, policyOf(2))
	assert.Contains(t, d.Want(http.StatusUnprocessableEntity, "POST /v1/reload", "").Body, "can't be kept for a restart")
	assert.False(t, decide(t, d, "ann").Allowed)
	d.Want(http.StatusOK, send, scheduler("root.queues=default,etl"))
	assert.Equal(t, before, kept())

	d.LimitFileSize("unlimited")
	waitUntil(t, d, "the scheduler's settings to be kept", func() bool { return strings.Contains(kept(), "default,etl") })
}

func TestAThousandReloadsUnderLoad(t *testing.T) {
	testenv.Slow(t)
	reloads := 100
	if os.Getenv("CI") == "true" {
		reloads = 1000
	}
	file := filepath.Join(t.TempDir(), "authzd.yaml")
	write(t, file, policyOf(1))
	d := daemontest.Start(t, t.TempDir(), "--policy", file, "--providers", "process", "--provider-timeout", "30s", "--log-level", "warn")

	var clients sync.WaitGroup
	var stop atomic.Bool
	var priorityOf sync.Map // by revision
	for range 4 {
		clients.Go(func() {
			for !stop.Load() {
				// The priority is the authorizer's, and the lifetime another process's.
				got := decide(t, d, "ann")
				if !assert.True(t, got.Allowed, got.Reasons) {
					return
				}
				first, _ := priorityOf.LoadOrStore(got.Revision, *got.Priority)
				assert.Equal(t, first, *got.Priority)
				assert.Equal(t, int64(60**got.Priority), *got.LifetimeSeconds)
			}
		})
	}
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var early int64
	for n := 2; n < reloads+2; n++ {
		write(t, file, policyOf(n))
		d.Want(http.StatusOK, "POST /v1/reload", "")
		if n == 20 {
			early = heap()
		}
	}
	stop.Store(true)
	clients.Wait()
	assert.Equal(t, reloads+1, *decide(t, d, "ann").Priority)
	// A revision that stayed would keep its cache, of 256 KiB.
	assert.Less(t, heap()-early, int64(8<<20))
}
