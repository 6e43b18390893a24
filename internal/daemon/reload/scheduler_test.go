package reload_test

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"

	"github.com/yarn-authzd/authzd/internal/daemon/reload"
	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
)

const (
	send    = "PUT /v1/scheduler-configuration"
	refresh = send + "?reload=true"
	vet     = refresh + "&dry_run=true"

	// overlay begins YAML that adds to Hadoop's rules on access.
	overlay = "version: 1\nhadoop: {access: extend}\n"
)

// scheduler returns the body that a ResourceManager sends for these key=value settings.
func scheduler(settings ...string) string {
	properties := map[string]string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		properties["yarn.scheduler.capacity."+key] = value
	}
	body, _ := json.Marshal(map[string]any{"properties": properties})
	return string(body)
}

// besideManager starts a daemon that a ResourceManager has told of the settings in its files.
func besideManager(t *testing.T, yaml string) (d *daemontest.Daemon, path func(string) string) {
	t.Helper()
	folder := policytest.Folder(t, map[string]string{"capacity-scheduler.xml": policytest.XML("root.queues=default"), "authzd.yaml": yaml})
	d = run(t, t.TempDir(), "--policy", folder)
	d.Want(http.StatusOK, send, scheduler("root.queues=default"))
	return d, func(name string) string { return filepath.Join(folder, name) }
}

func TestEachAlarmStaysUntilItsOwnCauseIsMended(t *testing.T) {
	t.Parallel()
	d, path := besideManager(t, "version: 1")
	write(t, path("authzd.yaml"), "version: 1\ndney: {users: mal}")
	d.Want(http.StatusUnprocessableEntity, "POST /v1/reload", "")
	d.Want(http.StatusOK, send, scheduler("root.queues=default,etl"))
	assert.Contains(t, status(t, d).Error, "authzd.yaml:2")
	assert.Contains(t, d.Want(http.StatusOK, "GET /metrics", "").Body, "authzd_policy_reload_failing 1")

	refused := d.Want(http.StatusUnprocessableEntity, send, scheduler("root.queues=default", "root.default.maximum-application-lifetime=soon")).Body
	assert.Contains(t, refused, "the ResourceManager's configuration: yarn.scheduler.capacity.root.default.maximum-application-lifetime")
	assert.NotContains(t, refused+d.Log(), "resourcemanager:")
	write(t, path("authzd.yaml"), "version: 1")
	d.Want(http.StatusOK, "POST /v1/reload", "")
	assert.NotContains(t, status(t, d).Error, "authzd.yaml")
	assert.Contains(t, status(t, d).Error, "maximum-application-lifetime")

	d.Want(http.StatusOK, send, scheduler("root.queues=default"))
	assert.Empty(t, status(t, d).Error)
}

func TestARefreshChangesTheSettingsAndTheFilesInOneStep(t *testing.T) {
	t.Parallel()
	d, path := besideManager(t, "version: 1")
	// Neither change would load without the other.
	d.Want(http.StatusOK, send, scheduler("root.queues=default,old"))
	write(t, path("authzd.yaml"), "version: 1\nqueues: {old: {stopped: true}}")
	d.Want(http.StatusOK, "POST /v1/reload", "")
	write(t, path("authzd.yaml"), overlay+"queues: {new: {stopped: true}}\n"+denyMal)
	renamed := scheduler("root.queues=default,new")

	d.Want(http.StatusOK, vet, renamed)
	assert.True(t, decide(t, d, "mal").Allowed, "a dry run changes nothing")
	assert.Empty(t, daemontest.JSON[reload.Accepted](t, d.Want(http.StatusOK, refresh, renamed)).ReloadError)
	assert.False(t, decide(t, d, "mal").Allowed)

	// A file that breaks after the dry run does not keep the settings out.
	write(t, path("authzd.yaml"), "version: 1\ndney: {}")
	grown := scheduler("root.queues=default,new,more")
	assert.Contains(t, d.Want(http.StatusUnprocessableEntity, vet, grown).Body, "authzd.yaml:2")
	accepted := daemontest.JSON[reload.Accepted](t, d.Want(http.StatusOK, refresh, grown))
	assert.Contains(t, accepted.ReloadError, "authzd.yaml:2")
	assert.Contains(t, status(t, d).Error, "authzd.yaml:2")
	d.Want(http.StatusOK, "POST /v1/decisions", `{"user": "ann"}`, "Authzd-Scheduler-Digest", accepted.Digest)
}

func TestAFailingTestStopsARefreshOnlyIfThePolicysOwnFilesChanged(t *testing.T) {
	t.Parallel()
	const tested = overlay + "tests: {name: ann gets in, request: {user: ann}, expect: {allowed: true}}\n"
	d, path := besideManager(t, tested)
	write(t, path("capacity-scheduler.xml"), policytest.XML("root.queues=default", "root.default.state=STOPPED"))
	d.Want(http.StatusOK, vet, scheduler("root.queues=default", "root.default.state=STOPPED"))
	write(t, path("authzd.yaml"), tested+"deny: {users: ann}")
	assert.Contains(t, d.Want(http.StatusUnprocessableEntity, vet, scheduler("root.queues=default")).Body, "ann gets in")
}

func TestTheStatusNamesTheFilesThatAreNotInForce(t *testing.T) {
	t.Parallel()
	d, path := besideManager(t, "version: 1")
	differ := func(names ...string) {
		t.Helper()
		waitUntil(t, d, strings.Join(names, " and "), func() bool { return slices.Equal(names, status(t, d).FilesDiffer) })
	}
	differ()
	write(t, path("authzd.yaml"), overlay+denyMal)
	write(t, path("capacity-scheduler.xml"), policytest.XML("root.queues=default", "root.default.state=STOPPED"))
	differ("authzd.yaml", "capacity-scheduler.xml")
	assert.Contains(t, d.Want(http.StatusOK, "GET /metrics", "").Body, "authzd_policy_files_differing 2")

	d.Want(http.StatusOK, "POST /v1/reload", "")
	differ("capacity-scheduler.xml")
	d.Want(http.StatusOK, refresh, scheduler("root.queues=default", "root.default.state=STOPPED"))
	differ()
	write(t, path("capacity-scheduler.xml"), policytest.XML("root.queues=default"))
	differ("capacity-scheduler.xml")
}

func TestANewNetgroupMakesTheHostAskAgain(t *testing.T) {
	t.Parallel()
	d, path := besideManager(t, "version: 1\n# ask @ops, or ops@example.org\n")
	before := daemontest.JSON[reload.Accepted](t, d.Want(http.StatusOK, send, scheduler("root.queues=default")))
	assert.Empty(t, before.Netgroups)

	write(t, path("authzd.yaml"), overlay+"deny: {groups: ['@temps'], except: {users: [ann@example.org]}}\n")
	d.Want(http.StatusOK, "POST /v1/reload", "")
	d.Want(http.StatusConflict, "POST /v1/decisions", `{"user": "ann"}`, "Authzd-Scheduler-Digest", before.Digest)
	after := daemontest.JSON[reload.Accepted](t, d.Want(http.StatusOK, send, scheduler("root.queues=default")))
	assert.Equal(t, []string{"@temps"}, after.Netgroups)
	d.Want(http.StatusOK, "POST /v1/decisions", `{"user": "ann"}`, "Authzd-Scheduler-Digest", after.Digest)
}
