package admission_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/admission"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
	"github.com/yarn-authzd/authzd/lifetime"
	"github.com/yarn-authzd/authzd/plugins"
)

// A watchedLimiter is the lifetime provider, which counts its calls and may be kept from offering reuse.
type watchedLimiter struct {
	plugins.Provider
	neverReusable bool
	calls         atomic.Int64
}

func (w *watchedLimiter) Decide(ctx context.Context, query plugins.Query) (plugins.Answer, error) {
	w.calls.Add(1)
	answer, err := w.Provider.Decide(ctx, query)
	answer.Reusable = answer.Reusable && !w.neverReusable
	return answer, err
}

func TestALimitIsAskedForOncePerRevision(t *testing.T) {
	limiter := &watchedLimiter{Provider: lifetime.NewProvider()}
	pipeline := start(t, cluster(t), admission.Options{Lifetime: limiter, Timeout: time.Minute})
	pipeline.Decide(t.Context(), submit("ann", "prod"))
	later := submit("hive", "prod")
	later.Time = noon.Add(time.Minute)
	assert.Equal(t, noon.Add(61*time.Minute), pipeline.Decide(t.Context(), later).ExpiresAt)
	assert.EqualValues(t, 1, limiter.calls.Load())

	require.NoError(t, pipeline.Reload(t.Context(), cluster(t, "root.prod.default-application-lifetime=60")))
	assert.Equal(t, noon.Add(2*time.Minute), pipeline.Decide(t.Context(), later).ExpiresAt)
}

func TestReusedLimitsChangeNoDecision(t *testing.T) {
	testenv.Slow(t)
	var spared int64
	for seed := range 30 {
		random := policytest.Seeded(seed)
		policy := random.Policy(t)
		reusing, asking := &watchedLimiter{Provider: lifetime.NewProvider()}, &watchedLimiter{Provider: lifetime.NewProvider(), neverReusable: true}
		quick := start(t, policy, admission.Options{Lifetime: reusing, Timeout: time.Minute})
		plain := start(t, policy, admission.Options{Lifetime: asking, Timeout: time.Minute})
		for range 100 {
			request := random.Request(policy)
			got, want := quick.Decide(t.Context(), request), plain.Decide(t.Context(), request)
			got.ID = want.ID
			require.Equal(t, want, got, "seed %d: %+v", seed, request)
		}
		spared += asking.calls.Load() - reusing.calls.Load()
	}
	assert.Positive(t, spared)
}
