package authz

import (
	"context"
	"fmt"

	"github.com/yarn-authzd/authzd/internal/format/buildinfo"
	"github.com/yarn-authzd/authzd/plugins"
)

// NewProvider returns the provider that answers plugins.Authorize, with a
// ConfiguredAuthorizer for each live revision.
func NewProvider() plugins.Provider {
	return &provider{}
}

type provider struct {
	plugins.Revisions[*ConfiguredAuthorizer]
}

func (*provider) Describe(context.Context) (plugins.Description, error) {
	return plugins.Description{Name: "authorizer", Version: buildinfo.Version(), Questions: []plugins.Question{plugins.Authorize}}, nil
}

func (p *provider) Configure(ctx context.Context, revision plugins.Revision) (plugins.Interest, error) {
	policy, err := revision.Policy()
	if err != nil {
		return plugins.Interest{}, err
	}
	authorizer, err := New(ctx, policy)
	if err == nil {
		p.Keep(revision.ID, authorizer)
	}
	return plugins.Interest{}, err
}

func (p *provider) Decide(ctx context.Context, query plugins.Query) (plugins.Answer, error) {
	a, err := p.Get(query.Revision)
	if err != nil {
		return plugins.Answer{}, err
	}
	if query.Question != plugins.Authorize {
		return plugins.Answer{}, fmt.Errorf("the authorizer does not answer %q", query.Question)
	}
	r, answer := &query.Request, plugins.Answer{Decision: query.Draft}
	var buffer [keyBytes]byte
	key := a.cache.key(buffer[:0], r, query.Draft.Queue)
	known := a.cache.get(key)
	if known == nil {
		target, err := a.policy.Resolve(query.Draft.Queue)
		if err != nil && r.Action.NamesQueue() {
			return plugins.Answer{}, err
		}
		target.Path = query.Draft.Queue
		if known, err = a.evaluate(ctx, key, *r, target); err != nil {
			return plugins.Answer{}, err
		}
	}
	a.narrow(ctx, r, known.checks, &answer.Decision)
	return answer, nil
}
