package daemon_test

import (
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/entity"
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

// limitFileSize stands in for a full disk, since mounting one takes root.
func limitFileSize(t *testing.T, d *daemontest.Daemon, bytes string) {
	t.Helper()
	_, err := exec.LookPath("prlimit")
	testenv.Need(t, err == nil, "prlimit")
	output, err := exec.Command("prlimit", "--pid", strconv.Itoa(d.Process.Pid), "--fsize="+bytes+":").CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestACallThatIsSentAgainIsRecordedOnce(t *testing.T) {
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
	d := daemontest.Run(t, t.TempDir(), nil, "--policy", policyFolder(t), "--providers", "in-process")
	limitFileSize(t, d, "1")
	require.Equal(t, entity.AuditError, decideWithKey(t, d, "a", maria).Reasons[0].Code)
	limitFileSize(t, d, "unlimited")
	awaitLog(t, d, "the audit store is back")
	assert.True(t, decideWithKey(t, d, "a", maria).Allowed)
}
