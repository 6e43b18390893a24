package authz_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/authz"
	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
)

func TestOPAAgreesWithTheReference(t *testing.T) {
	t.Parallel()
	seen := map[entity.Code]int{}
	for seed := range 150 {
		random := policytest.Seeded(seed)
		policy := random.Policy(t)
		authorizer, err := authz.New(t.Context(), policy, authz.WithoutCache())
		require.NoError(t, err)
		for range 100 {
			request := random.Request(policy)
			got, err := authorizer.Authorize(t.Context(), request)
			require.NoError(t, err)
			if allowed, priority := (reference{request, policy}).decide(); allowed != got.Allowed || !assert.ObjectsAreEqual(priority, got.Priority) {
				text, _ := json.Marshal([]any{allowed, priority, got, request})
				t.Fatalf("seed %d: [want allowed, want priority, got, request] = %s\n%s", seed, text, policy.Sources[0].Content)
			}
			require.NotEmpty(t, got.Reasons)
			for _, reason := range got.Reasons {
				seen[reason.Code]++
				for _, other := range []string{"zed", "j.doe", "007"} {
					if other != request.User {
						require.NotContains(t, reason.Message, other, "a message names no other user")
					}
				}
			}
		}
	}
	for _, code := range []entity.Code{
		entity.QueueACLGranted, entity.QueueACLDenied, entity.AdminGranted, entity.AdminDenied, entity.OwnerGranted,
		entity.ApplicationACLGranted, entity.ApplicationDenied, entity.ExplicitlyDenied, entity.PriorityGranted,
		entity.PriorityDefaulted, entity.PriorityCapped, entity.PriorityLowered, entity.PriorityDenied,
	} {
		assert.Greater(t, seen[code], 20, "the random cases seldom reach %s", code)
	}
}

// Each request differs from the one before it in one field, so a key that
// lacked that field would return the wrong answer.
func TestTheCacheChangesNoDecision(t *testing.T) {
	t.Parallel()
	changes := []func(r *entity.Request, other entity.Request){
		func(*entity.Request, entity.Request) {},
		func(r *entity.Request, other entity.Request) { *r = other },
		func(r *entity.Request, other entity.Request) { r.Action = other.Action },
		func(r *entity.Request, other entity.Request) { r.User = other.User },
		func(r *entity.Request, other entity.Request) { r.Groups = other.Groups },
		func(r *entity.Request, other entity.Request) {
			r.Groups = append(slices.Repeat([]string{"x"}, 9), other.Groups...)
		},
		func(r *entity.Request, other entity.Request) { r.RealUser = other.RealUser },
		func(r *entity.Request, other entity.Request) { r.Queue = other.Queue },
		func(r *entity.Request, other entity.Request) { r.Priority = other.Priority },
		func(r *entity.Request, other entity.Request) { r.Access = other.Access },
		func(r *entity.Request, other entity.Request) { r.Time = other.Time },
		func(r *entity.Request, other entity.Request) { r.Application.Owner = other.Application.Owner },
		func(r *entity.Request, other entity.Request) { r.Application.Queue = other.Application.Queue },
		func(r *entity.Request, other entity.Request) { r.Application.Priority = other.Application.Priority },
		func(r *entity.Request, other entity.Request) { r.Application.ViewACL = other.Application.ViewACL },
		func(r *entity.Request, other entity.Request) { r.Application.ModifyACL = other.Application.ModifyACL },
	}
	const readsTheTime = `package authzd.custom
		deny contains "not now" if { endswith(input.time, "T01:00:00Z"); input.application.owner != "zed" }`
	for seed := range 30 {
		random := policytest.Seeded(seed)
		files := map[string]string{"authzd.yaml": random.YAML()}
		if seed%3 == 0 {
			files["time.rego"] = readsTheTime
		}
		policy := policytest.Load(t, files)
		cached, err := authz.New(t.Context(), policy)
		require.NoError(t, err)
		uncached, err := authz.New(t.Context(), policy, authz.WithoutCache())
		require.NoError(t, err)

		request := random.Request(policy)
		for range 600 {
			next := request
			if changes[random.IntN(len(changes))](&next, random.Request(policy)); next.Validate() != nil {
				continue
			}
			request = next
			want, _ := uncached.Authorize(t.Context(), request)
			got, _ := cached.Authorize(t.Context(), request)
			require.Equal(t, want, got, "seed %d: %+v", seed, request)
			if got.Reasons[0].Message = "scribbled on"; got.Priority != nil {
				*got.Priority = 99
			}
		}
	}
}
