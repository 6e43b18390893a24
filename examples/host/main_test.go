package main

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/testing/policytest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

func TestHost(t *testing.T) {
	testenv.Slow(t)
	quickRounds := policytest.Folder(t, map[string]string{
		"capacity-scheduler.xml": policytest.XML("yarn.resourcemanager.monitor.capacity.queue-entitlement.monitoring_interval=20"),
	})
	out, err := exec.Command("go", "run", ".", testenv.Binary(t), "plugin", "admission",
		"--policy", "../day/policy", "--policy", quickRounds, "--state", t.TempDir()).CombinedOutput()
	require.NoError(t, err, "%s", out)
	for _, line := range []string{
		"application_1 runs in root.homes.maria at priority 4\n",
		"root.homes.maria is created\n",
		"application_2 runs in root.prod.etl at priority 6\n",
		"application_3 is refused: ",
		"root.homes.maria has 25% of its parent\n",
		"application_1 is killed: its lifetime is over\n",
		"application_2 is killed: its lifetime is over\n",
	} {
		assert.Contains(t, string(out), line)
	}
}
