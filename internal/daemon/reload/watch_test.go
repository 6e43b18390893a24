package reload_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
)

func TestWatchFollowsWritesRenamesAndNewFiles(t *testing.T) {
	t.Parallel()
	folder := policytest.Folder(t, map[string]string{"authzd.yaml": policyOf(1)})
	file := filepath.Join(folder, "authzd.yaml")
	d := daemontest.Start(t, t.TempDir(), "--policy", folder, "--watch")

	write(t, file, policyOf(2))
	waitForPolicy(t, d, 2)

	write(t, file+".swp", policyOf(3))
	require.NoError(t, os.Rename(file+".swp", file))
	waitForPolicy(t, d, 3)

	write(t, filepath.Join(folder, "cap.rego"), "package authzd.custom\nmax_priority contains 1")
	waitForPolicy(t, d, 1)
}

func TestWatchFollowsKubernetesSwappingALink(t *testing.T) {
	t.Parallel()
	volume := t.TempDir()
	publish := func(version string, n int) {
		write(t, filepath.Join(volume, version, "authzd.yaml"), policyOf(n))
		require.NoError(t, os.Symlink(version, filepath.Join(volume, "..data_tmp")))
		require.NoError(t, os.Rename(filepath.Join(volume, "..data_tmp"), filepath.Join(volume, "..data")))
	}
	publish("..v1", 1)
	require.NoError(t, os.Symlink("..data/authzd.yaml", filepath.Join(volume, "authzd.yaml")))
	d := daemontest.Start(t, t.TempDir(), "--policy", filepath.Join(volume, "authzd.yaml"), "--watch")
	publish("..v2", 2)
	waitForPolicy(t, d, 2)
}

func TestAWatchedChangeThatDropsSomethingWaits(t *testing.T) {
	t.Parallel()
	const deny, rego = "deny: {users: [mal, eve]}\n", "package authzd.custom\ndeny contains \"no\" if input.user == \"rex\"\n"
	for want, change := range map[string][2]string{
		"authzd.yaml has lost its end":                              {"authzd.yaml", policyOf(1)},
		"the deny on root that stood at authzd.yaml:4 is gone or n": {"authzd.yaml", policyOf(2) + "deny: {users: [eve]}"},
		"x.rego has fewer deny rules":                               {"x.rego", "# none\npackage authzd.custom\n"},
		"x.rego is gone":                                            {"x.rego", ""},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			folder := policytest.Folder(t, map[string]string{"authzd.yaml": policyOf(1) + deny, "x.rego": rego})
			d := daemontest.Start(t, t.TempDir(), "--policy", folder, "--watch")
			refused := func() bool { return !decide(t, d, "mal").Allowed && !decide(t, d, "rex").Allowed }
			why := waitForFailure(t, d, func() {
				if file := filepath.Join(folder, change[0]); change[1] == "" {
					require.NoError(t, os.Remove(file))
				} else {
					write(t, file, change[1])
				}
			})
			assert.Contains(t, why, want)
			assert.Contains(t, why, "waits for an explicit reload")
			assert.True(t, refused())

			d.Want(http.StatusOK, "POST /v1/reload", "")
			assert.False(t, refused())
		})
	}
}

func TestAWatchedChangeThatWidensADenyDoesNotWait(t *testing.T) {
	t.Parallel()
	folder := policytest.Folder(t, map[string]string{"authzd.yaml": policyOf(1) + "deny: {users: mal, actions: submit}"})
	d := daemontest.Start(t, t.TempDir(), "--policy", folder, "--watch")
	write(t, filepath.Join(folder, "authzd.yaml"), "deny: {users: [eve, mal]}\n"+policyOf(2))
	waitForPolicy(t, d, 2)
}
