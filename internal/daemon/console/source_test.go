package console_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
)

func TestASettingThatNoFileHoldsIsNotCitedAsAFile(t *testing.T) {
	folder := policytest.Folder(t, map[string]string{"capacity-scheduler.xml": policytest.XML("root.queues=default")})
	d := daemontest.Start(t, t.TempDir(), "--policy", folder)
	d.Want(200, "PUT /v1/scheduler-configuration", `{"properties": {
		"yarn.scheduler.capacity.root.queues": "default",
		"yarn.scheduler.capacity.root.acl_submit_applications": "maria"}}`)
	answer := d.Want(200, "POST /v1/decisions", `{"action": "submit", "user": "maria", "queue": "default"}`)
	cookie := signIn(t, d, d.Token)
	for _, path := range []string{"/decisions/" + daemontest.JSON[entity.Decision](t, answer).ID, "/queues?queue=root.default"} {
		page := d.Want(200, "GET "+path, "", "Cookie", cookie).Body
		assert.Contains(t, page, ">the ResourceManager&#39;s configuration</a>")
		assert.NotContains(t, page, ">resourcemanager:")
	}
}
