package providertest_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/admission/providertest"
	"github.com/yarn-authzd/authzd/authz"
	"github.com/yarn-authzd/authzd/autoqueue"
	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
	"github.com/yarn-authzd/authzd/lifetime"
	"github.com/yarn-authzd/authzd/plugins"
)

func ExampleCheck() {
	// In a test: if err := providertest.Check(t.Context(), …); err != nil { t.Fatal(err) }
	fmt.Println(providertest.Check(context.Background(), lifetime.NewProvider(), providertest.Options{}))
	// Output: <nil>
}

func TestTheBuiltInProvidersConform(t *testing.T) {
	for name, provider := range map[string]plugins.Provider{
		"authorizer": authz.NewProvider(), "lifetime": lifetime.NewProvider(), "autoqueue": autoqueue.NewProvider(),
	} {
		t.Run(name, func(t *testing.T) {
			options := providertest.Options{Authorizer: name == "authorizer"}
			require.NoError(t, providertest.Check(t.Context(), provider, options))

			client, err := plugins.Start(t.Context(), plugins.Config{Path: testenv.Binary(t), Args: []string{"plugin", name}})
			require.NoError(t, err)
			defer client.Close()
			require.NoError(t, providertest.Check(t.Context(), client, options))
		})
	}
}

// flawed is the lifetime provider with one fault.
type flawed struct {
	plugins.Provider
	interest *plugins.Interest
	before   func(*plugins.Query)
	after    func(*entity.Decision)
	hoards   bool
}

func (f flawed) Configure(ctx context.Context, revision plugins.Revision) (plugins.Interest, error) {
	interest, err := f.Provider.Configure(ctx, revision)
	if f.interest != nil {
		interest = *f.interest
	}
	return interest, err
}

func (f flawed) Release(ctx context.Context, id string) error {
	if f.hoards {
		return nil
	}
	return f.Provider.Release(ctx, id)
}

func (f flawed) Decide(ctx context.Context, query plugins.Query) (plugins.Answer, error) {
	if f.before != nil {
		f.before(&query)
	}
	answer, err := f.Provider.Decide(ctx, query)
	if f.after != nil {
		f.after(&answer.Decision)
	}
	return answer, err
}

func TestCheckFindsEachFault(t *testing.T) {
	var calls atomic.Int64
	for want, provider := range map[string]flawed{
		"raised the priority": {after: func(d *entity.Decision) { d.Priority = new(11) }},
		"gave no reason":      {after: func(d *entity.Decision) { *d = entity.Decision{} }},
		"panic":               {before: func(q *plugins.Query) { _ = q.Request.Groups[0] }},
		"wrote to its query":  {before: func(q *plugins.Query) { *q.Draft.LifetimeSeconds = 1 }},
		"the answer differs":  {after: func(d *entity.Decision) { d.Explain("", "", "call %d", calls.Add(1)) }},
		"a released revision": {hoards: true},
		"tells hosts not to ask": {
			interest: &plugins.Interest{SubmissionsTo: []string{"root.prod"}},
			after:    func(d *entity.Decision) { d.Refuse(entity.ProviderDenied, "", "no") },
		},
	} {
		provider.Provider = lifetime.NewProvider()
		assert.ErrorContains(t, providertest.Check(t.Context(), provider, providertest.Options{}), want)
	}
}
