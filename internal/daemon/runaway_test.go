package daemon_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

// runawayRego has a graph of 28 layers of two nodes, with 2^28 paths. OPA can't
// interrupt the built-in that lists them. Users whose names begin with mal set it off.
const runawayRego = `package authzd.custom

graph_of_layers[sprintf("%d-%d", [layer, n])] := [sprintf("%d-%d", [layer + 1, m]) | layer < 27; some m in [0, 1]] if {
	some layer in numbers.range(0, 27)
	some n in [0, 1]
}

paths := count(graph.reachable_paths(graph_of_layers, ["0-0", "0-1"]))

deny contains "too many paths" if {
	startswith(input.user, "mal")
	paths > 0
}
`

const (
	openPolicy = "version: 1\nqueues: {default: {submit: everyone}}\n"
	// hungryRego has a test that builds a text of 3 GB in one step.
	hungryRego = "package authzd.custom\ntest_big if count(concat(sprintf(\"%0999999d\", [1]), [\"\" | some _ in numbers.range(1, 3000)])) > 0"
	quietRego  = "package authzd.custom\ndeny contains \"no\" if input.user == \"nobody\""
)

func runWithFiles(t *testing.T, files map[string]string, args ...string) (d *daemontest.Daemon, dir string) {
	t.Helper()
	testenv.Slow(t)
	testenv.Need(t, runtime.GOOS == "linux", "Linux's /proc")
	dir = policytest.Folder(t, files)
	return daemontest.Run(t, t.TempDir(), nil, append([]string{"--policy", dir}, args...)...), dir
}

// procField reads a number, such as PPid or VmHWM in KiB. It is 0 for a process that is gone.
func procField(pid int, name string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := regexp.MustCompile(`(?m)^` + name + `:\s*(\d+)`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	n, _ := strconv.Atoi(string(match[1]))
	return n
}

// regoWorkers returns those of the daemon, and of its plugins.
func regoWorkers(d *daemontest.Daemon) (pids []int) {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range commands {
		command, _ := os.ReadFile(file)
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		if !strings.HasSuffix(string(command), "\x00plugin\x00rego\x00") {
			continue
		}
		if parent := procField(pid, "PPid"); parent == d.Process.Pid || procField(parent, "PPid") == d.Process.Pid {
			pids = append(pids, pid)
		}
	}
	return pids
}

// processorTicks is the time that processes have run, in hundredths of a second.
func processorTicks(pids []int) (ticks int) {
	for _, pid := range pids {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if fields := strings.Fields(string(stat)); len(fields) > 14 {
			user, _ := strconv.Atoi(fields[13])
			system, _ := strconv.Atoi(fields[14])
			ticks += user + system
		}
	}
	return ticks
}

// wantAtRest checks that no rule runs on, and that none has used the daemon's memory.
func wantAtRest(t *testing.T, d *daemontest.Daemon) {
	t.Helper()
	assert.Eventually(t, func() bool {
		pids := append(regoWorkers(d), d.Process.Pid)
		before := processorTicks(pids)
		time.Sleep(500 * time.Millisecond)
		return processorTicks(pids)-before <= 2
	}, 5*time.Second, time.Millisecond, "a rule is still running")
	assert.Less(t, procField(d.Process.Pid, "VmRSS"), 200<<10)
}

func submitAs(t *testing.T, d *daemontest.Daemon, user, queue string) entity.Decision {
	t.Helper()
	return daemontest.JSON[entity.Decision](t, d.Want(http.StatusOK, "POST /v1/decisions", fmt.Sprintf(`{"user": %q, "queue": %q}`, user, queue)))
}

// whileRunningAway sends one request for each user at once, and calls check until all are refused.
func whileRunningAway(t *testing.T, d *daemontest.Daemon, users []string, queue string, check func()) {
	t.Helper()
	var requests sync.WaitGroup
	for _, user := range users {
		requests.Go(func() {
			answer, err := d.Send("POST /v1/decisions", fmt.Sprintf(`{"user": %q, "queue": %q}`, user, queue))
			assert.Regexp(t, `"allowed":false.*"(policy|provider)_error"`, answer.Body, err)
		})
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		requests.Wait()
	}()
	defer func() { <-done }()
	for {
		select {
		case <-done:
			check()
			return
		case <-time.After(50 * time.Millisecond):
			check()
		}
	}
}

func TestOneUsersRunawayRuleEndsAndRefusesNoOneElse(t *testing.T) {
	for _, mode := range []string{"process", "process-all"} {
		t.Run(mode, func(t *testing.T) {
			d, _ := runWithFiles(t, map[string]string{"authzd.yaml": openPolicy, "x.rego": runawayRego}, "--providers", mode)
			decision := submitAs(t, d, "mal", "default")
			assert.Equal(t, entity.PolicyError, decision.Cause().Code)
			assert.Equal(t, "x.rego:10", decision.Cause().Source)
			whileRunningAway(t, d, strings.Fields(strings.Repeat("mal ", 32)), "default", func() {
				decision := submitAs(t, d, "ann", "default")
				require.True(t, decision.Allowed, decision.Reasons)
			})
			wantAtRest(t, d)
		})
	}
}

func TestOneTeamsRunawayRuleRefusesNoOneElse(t *testing.T) {
	d, _ := runWithFiles(t, map[string]string{
		"authzd.yaml": "version: 1\nsubmit: everyone\nqueues: {ads: {delegate: {to: ads}}, web: {delegate: {to: web}}}",
		"ads/x.rego":  runawayRego, "web/x.rego": quietRego,
	})
	var users []string
	for n := range 32 {
		users = append(users, fmt.Sprint("mal", n))
	}
	whileRunningAway(t, d, users, "ads", func() {
		decision := submitAs(t, d, "ann", "web")
		require.True(t, decision.Allowed, decision.Reasons)
	})
	wantAtRest(t, d)
}

func TestAPolicyUnderTestCannotHurtTheDaemon(t *testing.T) {
	d, dir := runWithFiles(t, map[string]string{"authzd.yaml": openPolicy, "x.rego": quietRego})
	manyTests := "tests:\n" + strings.Repeat("  - {name: slow, request: {user: mal}, expect: {allowed: false}}\n", 1000)
	for _, change := range []struct{ yaml, rego, want string }{
		{"", runawayRego + "test_paths if paths > 0", `x.rego:1: .* (passed their limit of memory|did not finish within 30s)`},
		{"", hungryRego, `x.rego:1: .* passed their limit of memory`},
		{manyTests, runawayRego, `it was not run`},
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "authzd.yaml"), []byte(openPolicy+change.yaml), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "x.rego"), []byte(change.rego), 0o600))
		answer, err := d.Send("POST /v1/reload", "")
		require.NoError(t, err)
		assert.NotEqual(t, http.StatusOK, answer.Status)
		assert.Regexp(t, change.want, answer.Body)
		assert.True(t, submitAs(t, d, "mal", "default").Allowed)
		wantAtRest(t, d)
	}

	require.NoError(t, os.WriteFile(filepath.Join(dir, "x.rego"), []byte(hungryRego), 0o600))
	output, err := exec.Command(testenv.Binary(t), "test", "--policy", dir).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "passed their limit of memory")
}

func TestATeamsRunawayTestIsHeldAndNotRunAtEachReload(t *testing.T) {
	d, dir := runWithFiles(t, map[string]string{
		"authzd.yaml": "version: 1\nsubmit: everyone\nqueues: {default: {}, ads: {delegate: {to: ads}}}", "ads/x.rego": quietRego,
	})
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ads", "x.rego"), []byte(hungryRego), 0o600))
	d.Want(http.StatusOK, "POST /v1/reload", "")
	assert.True(t, submitAs(t, d, "ann", "ads").Allowed)
	workers := regoWorkers(d)
	require.Len(t, workers, 1)
	d.Want(http.StatusOK, "POST /v1/reload", "")
	assert.Equal(t, workers, regoWorkers(d), "the test would have cost the worker")
	assert.Regexp(t, "ads keeps its last good version.*limit of memory", d.Want(http.StatusOK, "GET /v1/status", "").Body)
	assert.False(t, submitAs(t, d, "nobody", "ads").Allowed)
}

func TestWorkersComeWithRegoAreReplacedAndEndWithTheDaemon(t *testing.T) {
	d, dir := runWithFiles(t, map[string]string{"authzd.yaml": openPolicy, "data.json": "{}"})
	assert.True(t, submitAs(t, d, "nobody", "default").Allowed)
	assert.Empty(t, regoWorkers(d))

	require.NoError(t, os.WriteFile(filepath.Join(dir, "x.rego"), []byte(quietRego), 0o600))
	d.Want(http.StatusOK, "POST /v1/reload", "")
	first := regoWorkers(d)
	require.Len(t, first, 1)
	require.NoError(t, syscall.Kill(first[0], syscall.SIGKILL))
	require.Eventually(t, func() bool { return submitAs(t, d, "ann", "default").Allowed }, time.Minute, time.Millisecond)

	second := regoWorkers(d)
	require.Len(t, second, 1)
	require.NoError(t, syscall.Kill(second[0], syscall.SIGSTOP))
	hung := submitAs(t, d, "ann", "default")
	assert.Equal(t, entity.PolicyError, hung.Cause().Code)
	denied := submitAs(t, d, "nobody", "default")
	assert.Equal(t, entity.CustomDenied, denied.Cause().Code)

	third := regoWorkers(d)
	require.Len(t, third, 1)
	require.NoError(t, d.Process.Kill())
	assert.Eventually(t, func() bool { return procField(third[0], "VmRSS") == 0 }, time.Minute, 10*time.Millisecond)
}

// BenchmarkCustomRego has one client ask a real daemon, with a rule that a
// worker evaluates and without. They are dry runs, so no disk is waited for.
func BenchmarkCustomRego(b *testing.B) {
	for name, files := range map[string]map[string]string{
		"without": {"authzd.yaml": openPolicy},
		"with":    {"authzd.yaml": openPolicy, "x.rego": quietRego},
	} {
		b.Run(name, func(b *testing.B) {
			d := daemontest.Run(b, b.TempDir(), nil, "--policy", policytest.Folder(b, files))
			for b.Loop() {
				d.Want(http.StatusOK, "POST /v1/decisions?dry_run=true", `{"user": "ann"}`)
			}
		})
	}
}
