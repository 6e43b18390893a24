package daemon_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
)

func TestShadowCountsCallersWithoutGroupsAndDroppedOutcomes(t *testing.T) {
	policy := policyFolder(t)
	d := daemontest.Start(t, t.TempDir(), "--policy", policy)
	const outcome = `"kind":"shadow","time":"2026-01-05T09:00:00Z","request":` + maria + `,"host":{"allowed":true}`
	for range 2 { // as after an answer that was lost
		d.Want(200, "POST /v1/host-events", `{"events":[{"id":"a",`+outcome+`},{"id":"b","groups_unknown":true,`+outcome+`}]}`)
		d.Want(200, "POST /v1/host-events", `{"not_compared":{"id":"c","count":41}}`)
	}
	for _, args := range [][]string{nil, {"--policy", policy}} {
		report, err := authzd(t, append([]string{"shadow", "--state", d.State}, args...)...)
		require.EqualError(t, err, "exit status 1", report)
		assert.Contains(t, report, "cannot find the groups of maria")
		assert.Contains(t, report, "1 of 2 requests differ")
		assert.Contains(t, report, "41 left out")
	}
}
