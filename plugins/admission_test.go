package plugins_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
	"github.com/yarn-authzd/authzd/plugins"
)

func authzd(t *testing.T, args ...string) plugins.Config {
	config := role("authzd")
	config.Path, config.Args = testenv.Binary(t), args
	return config
}

func TestTheAdmissionPlugin(t *testing.T) {
	t.Parallel()
	ctx, state, file := t.Context(), t.TempDir(), filepath.Join(t.TempDir(), "capacity-scheduler.xml")
	write := func(setting string) {
		require.NoError(t, os.WriteFile(file, []byte(policytest.XML("root.queues=homes", "queue-mappings=u:%user:homes.%user",
			"root.homes.auto-create-child-queue.enabled=true", "root.homes.leaf-queue-template.capacity=50", setting)), 0o600))
	}
	write("root.maximum-application-lifetime=60")
	host, err := plugins.StartAdmission(ctx, authzd(t, "plugin", "admission", "--policy", file, "--state", state, "--providers", "process"))
	require.NoError(t, err)
	defer host.Close()
	var ids []string
	lifetime := func() int64 {
		d := host.Decide(ctx, entity.Request{Subject: entity.Subject{User: "ann"}})
		require.Equal(t, "root.homes.ann", d.Queue, d.Reasons)
		require.True(t, d.Allowed, d.Reasons)
		ids = append(ids, d.ID)
		return *d.LifetimeSeconds
	}
	assert.EqualValues(t, 60, lifetime())
	assert.Equal(t, entity.InvalidRequest, host.Decide(ctx, entity.Request{}).Reasons[0].Code)

	write("root.maximum-application-lifetime=soon")
	require.ErrorContains(t, host.Reload(ctx), "capacity-scheduler.xml:6")
	assert.EqualValues(t, 60, lifetime())
	write("root.maximum-application-lifetime=90")
	require.NoError(t, host.Reload(ctx))
	assert.EqualValues(t, 90, lifetime())

	require.NoError(t, syscall.Kill(host.Status().PID, syscall.SIGKILL))
	eventually(t, "it is back", func() bool { return host.Status().Restarts > 0 && host.Status().Up })
	assert.EqualValues(t, 90, lifetime())

	policy, err := host.Policy(ctx)
	require.NoError(t, err)
	assert.Equal(t, 1500*time.Millisecond, policy.EntitlementInterval)
	entitlements, err := host.Entitlements(ctx, entity.Snapshot{Parent: "root.homes", Version: 3, Leaves: []entity.LeafState{
		{Queue: "root.homes.ann", Applications: 1, OldestSubmittedAt: time.Now()},
	}})
	require.NoError(t, err)
	assert.Equal(t, entity.Entitlements{Parent: "root.homes", Version: 3, Revision: policy.Revision, Changes: []entity.QueueEntitlementChange{
		{Queue: "root.homes.ann", Capacity: 50, MaximumCapacity: 100},
	}}, entitlements)

	require.NoError(t, host.Close())
	assert.Equal(t, entity.ProviderError, host.Decide(ctx, entity.Request{Subject: entity.Subject{User: "ann"}}).Reasons[0].Code)
	log, err := exec.Command(testenv.Binary(t), "audit", "export", "--state", state).Output()
	require.NoError(t, err)
	for _, id := range ids {
		assert.Contains(t, string(log), id)
	}
}

func TestStartAdmissionSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	_, err := plugins.StartAdmission(t.Context(), authzd(t, "plugin", "lifetime"))
	require.ErrorContains(t, err, "lifetime does not serve the admission pipeline")
	_, err = plugins.StartAdmission(t.Context(), authzd(t, "plugin", "admission", "--policy", "missing.xml", "--state", t.TempDir()))
	require.ErrorContains(t, err, "missing.xml")
}
