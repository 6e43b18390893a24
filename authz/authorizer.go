// Package authz decides who may use which queue and priority. It translates a
// policy's ACLs to Rego, evaluates them with embedded OPA, and explains the
// answer.
//
// It judges a request for the queue that the request names. For placement
// rules, lifetimes and audit as well, use package admission.
package authz

import (
	"context"
	"fmt"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/engine"
	"github.com/yarn-authzd/authzd/lifetime"
	"github.com/yarn-authzd/authzd/plugins"
	"github.com/yarn-authzd/authzd/policies/model"
)

// An Authorizer decides requests. With an error it refuses.
type Authorizer interface {
	// Authorize decides a request's access and priority.
	Authorize(ctx context.Context, request entity.Request) (entity.Decision, error)
	// CheckPermission reports whether the subject may use the entity: submit to
	// a queue, or submit to it at exactly that priority.
	CheckPermission(ctx context.Context, subject entity.Subject, target entity.PrivilegedEntity) (bool, error)
}

// A ConfiguredAuthorizer is the Authorizer of one policy revision. It is safe
// for concurrent use.
type ConfiguredAuthorizer struct {
	policy *model.Policy
	engine *engine.Engine
	// limiter works out the lifetime that custom Rego is shown.
	limiter plugins.Provider
}

var _ Authorizer = (*ConfiguredAuthorizer)(nil)

// An Option changes how an authorizer works, and never what it decides.
type Option func(*ConfiguredAuthorizer)

// WithoutCache has OPA evaluate every request, also one that it has just seen.
func WithoutCache() Option {
	return func(a *ConfiguredAuthorizer) { a.engine = a.engine.WithoutCache() }
}

// New translates a policy and prepares it for OPA.
func New(ctx context.Context, policy *model.Policy, options ...Option) (*ConfiguredAuthorizer, error) {
	compiled, err := engine.Of(policy)
	if err != nil {
		return nil, err
	}
	a := &ConfiguredAuthorizer{policy: policy, engine: compiled}
	if policy.HasRego() {
		a.limiter = lifetime.NewProvider()
		if _, err := a.limiter.Configure(ctx, plugins.RevisionOf(policy)); err != nil {
			return nil, err
		}
	}
	for _, option := range options {
		option(a)
	}
	return a, nil
}

// Authorize implements Authorizer. The decision has a lifetime only where that
// is shorter than the one asked for because of a rule that ends work, or in a
// policy with custom Rego, which is shown the lifetime that the queue grants.
func (a *ConfiguredAuthorizer) Authorize(ctx context.Context, r entity.Request) (entity.Decision, error) {
	return a.authorize(ctx, r, a.engine.Decide)
}

// CheckPermission implements Authorizer. It is the check that a submission
// gets, and it assumes that nothing is running, so that no quota is full.
func (a *ConfiguredAuthorizer) CheckPermission(ctx context.Context, subject entity.Subject, target entity.PrivilegedEntity) (bool, error) {
	request := entity.Request{Subject: subject, Queue: target.Queue, Usage: &entity.Usage{}}
	switch target.Type {
	case entity.Priority:
		request.Priority = &target.Priority
		d, err := a.authorize(ctx, request, a.engine.Decide)
		return d.Allowed && *d.Priority == target.Priority, err
	case entity.Queue:
		d, err := a.authorize(ctx, request, a.engine.DecideQueue)
		return d.Allowed, err
	default:
		return false, fmt.Errorf("unknown entity type %q", target.Type)
	}
}

// A decider is one of the engine's methods.
type decider func(context.Context, *entity.Request, model.Target, entity.Decision) (entity.Decision, error)

// authorize does for the engine what a pipeline would: it checks the request,
// finds its queue and drafts the decision.
func (a *ConfiguredAuthorizer) authorize(ctx context.Context, r entity.Request, decide decider) (entity.Decision, error) {
	r = r.WithDefaults()
	refusal := entity.Decision{Revision: a.policy.Revision}
	if err := r.Validate(); err != nil {
		refusal.Refuse(entity.InvalidRequest, "", "%v", err)
		return refusal, err
	}
	target, cause := a.policy.Locate(&r)
	refusal.Queue = target.Path
	if cause != nil {
		refusal.Reasons = []entity.Reason{*cause}
		refusal.Classify()
		return refusal, nil
	}

	asked := entity.Draft(&r, target.Path)
	d, err := a.limit(ctx, &r, asked)
	if err == nil {
		d, err = decide(ctx, &r, target, d)
	}
	if err != nil {
		refusal.Refuse(entity.PolicyError, "", "the policy could not be evaluated: %v", err)
		return refusal, err
	}
	d.Revision = a.policy.Revision
	if d.ExpiresAt.Equal(asked.ExpiresAt) {
		d.LifetimeSeconds, d.ExpiresAt = nil, time.Time{}
	}
	return d, nil
}

// limit returns the draft with the lifetime that the queue would grant.
func (a *ConfiguredAuthorizer) limit(ctx context.Context, r *entity.Request, draft entity.Decision) (entity.Decision, error) {
	if a.limiter == nil {
		return draft, nil
	}
	answer, err := a.limiter.Decide(ctx, plugins.Query{Question: plugins.Limit, Revision: a.policy.Revision, Request: *r, Draft: draft})
	if answer.Decision.Allowed {
		draft.LifetimeSeconds, draft.ExpiresAt = answer.Decision.LifetimeSeconds, answer.Decision.ExpiresAt
	}
	return draft, err
}
