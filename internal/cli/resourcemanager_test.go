package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
)

func TestASettingThatNoFileHoldsIsNotCitedAsAFile(t *testing.T) {
	m := newMachine(t)
	m.daemon.Want(200, "PUT /v1/scheduler-configuration", `{"properties": {
		"yarn.scheduler.capacity.root.queues": "default",
		"yarn.scheduler.capacity.root.acl_submit_applications": "maria"}}`)
	answer := m.daemon.Want(200, "POST /v1/decisions", `{"action": "submit", "user": "maria", "queue": "default"}`)
	assert.Contains(t, answer.Body, `"source":"resourcemanager:`, "programs find the line among the revision's sources")

	id := daemontest.JSON[entity.Decision](t, answer).ID
	decided, _ := authzd("decide", "--server", m.daemon.URL, "--token-file", m.token, "--user", "maria", "--queue", "default")
	shown, _ := authzd("audit", "show", id, "--state", m.daemon.State)
	for _, output := range []string{decided, shown} {
		assert.Contains(t, output, "the ResourceManager's configuration")
		assert.NotContains(t, output, "resourcemanager:")
	}
}
