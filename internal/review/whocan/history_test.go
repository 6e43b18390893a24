package whocan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/audit/store"
	"github.com/yarn-authzd/authzd/internal/audit/writer"
	"github.com/yarn-authzd/authzd/internal/review/whocan"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
)

func TestAHistoryHasEveryRevisionAndEveryTemporaryGrant(t *testing.T) {
	log, err := writer.Open(t.Context(), writer.Config{Location: store.Location{Dir: t.TempDir()}})
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	day := func(n int) time.Time { return time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC) }
	for i, queues := range []string{
		"other: {}",
		"etl: {submit: [{users: [ann]}, {users: [dee], from: 2026-03-11T00:00:00Z, until: 2026-03-12T00:00:00Z}]}",
		"etl: {submit: {users: [ann]}}, other: {}",
		"etl: {submit: {users: [bob]}}",
		"etl: {submit: {users: [later]}}",
	} {
		require.NoError(t, log.RecordReloadAt(day(5+5*i), policytest.YAML(t, "version: 1\nqueues: {"+queues+"}"), "SIGHUP"))
	}
	ask := func(queue string, since, until time.Time) (*whocan.History, error) {
		return whocan.WhoCould(t.Context(), log.Reader(), whocan.Question{Queue: queue, Right: "submit", Time: until}, since, nil)
	}

	history, err := ask("etl", day(1), day(22))
	require.NoError(t, err)
	var periods []string
	for _, period := range history.Periods {
		summary := period.From.Format("2") + "-" + period.Until.Format("2")
		for _, line := range period.Lines {
			if line.Allowed {
				for _, who := range line.Who {
					summary += " " + who.String()
				}
			}
		}
		periods = append(periods, summary)
	}
	assert.Equal(t, []string{"5-10", "10-11 user ann", "11-12 user ann user dee", "12-20 user ann", "20-22 user bob"}, periods)
	assert.Len(t, history.Periods[3].Revisions, 2, "a reload that does not change the answer starts no period")
	var out strings.Builder
	require.NoError(t, history.WriteText(&out))
	assert.Contains(t, out.String(), "The audit log has no policy before 2026-03-05T00:00:00Z")
	assert.Contains(t, out.String(), "From 2026-03-20T00:00:00Z to 2026-03-22T00:00:00Z")

	history, err = ask("etl", day(21), day(22))
	require.NoError(t, err)
	require.Len(t, history.Periods, 1, "the revision that was loaded before the period counts")
	assert.True(t, history.Anyone())
	assert.Empty(t, history.Notes)

	_, err = ask("elt", day(1), day(22))
	require.ErrorContains(t, err, `"elt"`)
	_, err = ask("etl", day(1), day(2))
	require.ErrorContains(t, err, "not in the audit log")
	_, err = ask("etl", day(22), day(21))
	require.ErrorContains(t, err, "ends before it begins")
}
