package daemon_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

func awaitStatus(t *testing.T, d *daemontest.Daemon, status int, call string) {
	t.Helper()
	require.Eventually(t, func() bool {
		answer, err := d.Send(call, "")
		return err == nil && answer.Status == status
	}, time.Minute, 10*time.Millisecond, call)
}

func TestADaemonWithoutItsTokensIsNotReady(t *testing.T) {
	t.Parallel()
	d := daemontest.Run(t, t.TempDir(), nil, "--policy", policyFolder(t), "--providers", "in-process")
	file := filepath.Join(d.State, "tokens.json")
	require.NoError(t, os.Rename(file, file+".moved"))
	awaitStatus(t, d, 503, "GET /readyz")
	d.Want(401, "POST /v1/decisions", maria)
	awaitLog(t, d, "tokens.json is gone")

	require.NoError(t, os.Rename(file+".moved", file))
	awaitStatus(t, d, 200, "GET /readyz")
	d.Want(200, "POST /v1/decisions", maria)
}

func TestATokenIsRevokedOnAFullDisk(t *testing.T) {
	t.Parallel()
	state, args := t.TempDir(), []string{"--policy", policyFolder(t), "--providers", "in-process"}
	d := daemontest.Run(t, state, nil, args...)
	secrets := map[string]string{}
	for _, name := range []string{"by-api", "by-command"} {
		created := d.Want(201, "POST /v1/tokens", `{"name":"`+name+`","roles":["monitor"]}`)
		secrets[name] = daemontest.JSON[map[string]any](t, created)["secret"].(string)
	}
	assertRevoked := func() {
		for _, secret := range secrets {
			d.Want(401, "GET /v1/status", "", "Authorization", "Bearer "+secret)
		}
	}

	d.LimitFileSize("1")
	d.Want(204, "DELETE /v1/tokens/by-api", "")
	output, err := exec.Command("prlimit", "--fsize=1", testenv.Binary(t), "token", "revoke", "by-command", "--state", state).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assertRevoked()

	kill(t, d)
	d = daemontest.Run(t, state, nil, args...)
	assertRevoked()
	recorded := d.Want(200, "GET /v1/audit/export?kind=token", "").Body
	assert.Equal(t, 1, strings.Count(recorded, `"token":"first","message":"revoked token by-api"`), recorded)
	assert.Equal(t, 1, strings.Count(recorded, "revoked token by-command"))
	markers, err := filepath.Glob(filepath.Join(state, "revoked*"))
	require.NoError(t, err)
	assert.Empty(t, markers, "tokens.json has the revocations once there is room")
}
