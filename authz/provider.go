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
	return NewProviderWith()
}

// NewProviderWith is NewProvider with options for each revision's authorizer.
func NewProviderWith(options ...Option) plugins.Provider {
	return &provider{options: options}
}

type provider struct {
	plugins.Revisions[*ConfiguredAuthorizer]
	options []Option
}

func (*provider) Describe(context.Context) (plugins.Description, error) {
	return plugins.Description{Name: "authorizer", Version: buildinfo.Version(), Questions: []plugins.Question{plugins.Authorize}}, nil
}

func (p *provider) Configure(ctx context.Context, revision plugins.Revision) (plugins.Interest, error) {
	policy, err := revision.Policy()
	if err != nil {
		return plugins.Interest{}, err
	}
	authorizer, err := New(ctx, policy, p.options...)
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
	target, err := a.policy.Resolve(query.Draft.Queue)
	if err != nil && query.Request.Action.NamesQueue() {
		return plugins.Answer{}, err
	}
	target.Path = query.Draft.Queue
	decision, err := a.engine.Decide(ctx, &query.Request, target, query.Draft)
	return plugins.Answer{Decision: decision}, err
}
