package daemon_test

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
)

func peakMebibytes(t *testing.T, d *daemontest.Daemon) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.Process.Pid))
	require.NoError(t, err)
	kibibytes, err := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(string(status))[1])
	require.NoError(t, err)
	return kibibytes >> 10
}

func TestABodyWithTooManyItemsIsRefusedBeforeTheyAreBuilt(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("it reads a process's memory from /proc")
	}
	d := daemontest.Run(t, t.TempDir(), nil, "--policy", policyFolder(t), "--providers", "in-process")
	many := strings.Repeat("{},", (16<<20)/3-100) + "{}"
	for call, body := range map[string]string{
		"POST /v1/decisions/batch": `{"requests":[` + many + `]}`,
		"POST /v1/host-events":     `{"events":[{"host":{"reasons":[` + many + `]}}]}`,
		"POST /v1/entitlements":    `{"leaves":[` + many + `]}`,
	} {
		assert.Contains(t, d.Want(413, call, body).Body, "than the limit of")
	}
	peak := peakMebibytes(t, d)
	t.Logf("the daemon's peak is %d MiB", peak)
	assert.Less(t, peak, 400)
}
