package authz_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/authz"
	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
)

// withRules puts the first rule on line 2 of custom.rego.
func withRules(t *testing.T, rules string) authz.Authorizer {
	t.Helper()
	return newAuthorizer(t, policytest.Load(t, map[string]string{"authzd.yaml": cluster, "custom.rego": "package authzd.custom\n" + rules}))
}

const running = `"application": {"owner": "maria", "queue": "etl", "priority": 4, "submitted_at": "2026-01-05T08:00:00Z"}`

func TestACustomDenyWinsAndIsCited(t *testing.T) {
	authorizer := withRules(t, `deny contains "first" if input.queue == "root.prod.etl"
		allow_submit contains "in vain" if true
		deny contains sprintf("asked for %q", [input.requested.queue]) if input.priority == 3`)
	d, reasons := explain(t, authorizer, `"user": "maria", "queue": "etl"`)
	assert.False(t, d.Allowed)
	assert.Nil(t, d.Priority)
	assert.Equal(t, []string{"custom_denied custom.rego:2: first", `custom_denied custom.rego:4: asked for "etl"`}, reasons[2:])

	d, _ = explain(t, authorizer, `"user": "maria", "action": "kill", `+running)
	assert.False(t, d.Allowed, "it wins over an owner too")
}

func TestAllowSubmitGrantsNothingMore(t *testing.T) {
	authorizer := withRules(t, `allow_submit contains "let in" if true`)
	d, reasons := explain(t, authorizer, `"user": "ann", "queue": "home.bob", "priority": 9`)
	assert.True(t, d.Allowed)
	assert.Equal(t, 0, *d.Priority)
	assert.Equal(t, "custom_granted custom.rego:2: let in", reasons[0])

	for _, fields := range []string{
		`"user": "ann", "queue": "etl"`, // by its priority ACL
		`"user": "ann", "groups": ["temps"], "queue": "adhoc"`,
		`"user": "ann", "queue": "prod"`,
		`"user": "ann", "action": "admin"`,
		`"user": "ann", "action": "access", "access": "administer", "queue": "etl"`,
		`"user": "ann", "action": "kill", ` + running,
		`"user": "ann", "action": "move", "queue": "default", ` + running,
	} {
		d, _ := explain(t, authorizer, fields)
		assert.False(t, d.Allowed, fields)
	}
}

func TestTheLowestCapWins(t *testing.T) {
	authorizer := withRules(t, `max_priority contains 9
		max_priority contains 2
		max_lifetime_seconds contains n if some n in {9000, 7200}`)
	for fields, want := range map[string]int64{
		`"user": "maria"`:                         7200,
		`"user": "maria", "lifetime_seconds": 60`: 60,
		`"user": "maria", "action": "move", "queue": "default", ` + running: 7200,
	} {
		d, reasons := explain(t, authorizer, fields)
		assert.Equal(t, 2, *d.Priority)
		assert.Contains(t, reasons[len(reasons)-1], "custom_capped custom.rego:")
		if want == 7200 {
			assert.Equal(t, want, *d.LifetimeSeconds, fields)
		} else {
			assert.Nil(t, d.LifetimeSeconds, "a lifetime within the cap is left alone")
		}
	}
	d, _ := explain(t, authorizer, `"user": "maria", "action": "update-lifetime", "expires_at": "2026-01-06T00:00:00Z", `+running)
	assert.Equal(t, "10:00", d.ExpiresAt.Format("15:04"), "a cap counts from submission")
}

func TestACapThatHasPassedKillsOnlyWithForce(t *testing.T) {
	authorizer := withRules(t, `max_lifetime_seconds contains 60`)
	d, reasons := explain(t, authorizer, `"user": "maria", "action": "move", "queue": "default", `+running)
	assert.False(t, d.Allowed)
	assert.Contains(t, reasons[len(reasons)-1], "with force")
	d, _ = explain(t, authorizer, `"user": "maria", "action": "move", "force": true, "queue": "default", `+running)
	assert.True(t, d.Allowed && d.Kill)
	d, _ = explain(t, authorizer, `"user": "maria", "action": "update-lifetime", "expires_at": "2026-01-06T00:00:00Z", `+running)
	assert.False(t, d.Allowed)
}

func TestARuleThatFailsRefusesAndIsNamed(t *testing.T) {
	t.Parallel()
	for rule, want := range map[string]string{
		`deny contains "x" if 1 / (input.priority - 3) > 1`:      "divide by zero",
		`allow_submit contains "x" if to_number(input.user) > 1`: "to_number",
		`deny contains true`:               "it gave true, which is not a message",
		`max_lifetime_seconds contains 0`:  "a cap is a whole number from 1 up",
		`max_priority contains 2.5`:        "a cap is a whole number",
		`max_priority contains input.user`: "a cap is a whole number",
		"deny contains x if x := f\nf := \"a\" if input.user\nf := \"b\" if input.user":                            `conflicting values: "a" at custom.rego:4`,
		`deny contains "x" if { some a in numbers.range(1, 30000); some b in numbers.range(1, 30000); a + b < 0 }`: "did not finish within 500ms",
	} {
		d, reasons := explain(t, withRules(t, "deny contains \"fine\" if false\n"+rule), `"user": "maria"`)
		assert.False(t, d.Allowed, rule)
		require.Len(t, reasons, 1)
		assert.Contains(t, reasons[0], "policy_error custom.rego:3: the custom rule ")
		assert.Contains(t, reasons[0], want)
	}
}

func TestCustomRulesJudgeAQueueWhosePriorityACLRejects(t *testing.T) {
	authorizer := withRules(t, `deny contains "barred" if input.user == "mal"
		allow_submit contains "a guest" if input.user == "guest"`)
	for _, c := range []struct {
		subject entity.Subject
		want    bool
	}{
		{entity.Subject{User: "ed", Groups: []string{"eng"}}, true},
		{entity.Subject{User: "mal", Groups: []string{"eng"}}, false},
		{entity.Subject{User: "guest"}, true},
	} {
		got, err := authorizer.CheckPermission(t.Context(), c.subject, entity.QueueEntity("etl"))
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c.subject.User)
	}
}
