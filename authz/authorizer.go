// Package authz decides who may use which queue and priority. It translates a
// policy's ACLs to Rego, evaluates them with embedded OPA, and explains the
// answer.
//
// It judges a request for the queue that the request names. For placement
// rules, lifetimes and audit as well, use package admission.
package authz

import (
	"cmp"
	"context"
	"fmt"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/engine/customrego"
	"github.com/yarn-authzd/authzd/policies/model"
	"github.com/yarn-authzd/authzd/policies/translate"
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
	tables *translate.Tables
	engine *engine
	custom *customrego.Rules // nil without custom Rego
	cache  *cache            // nil where it is turned off
}

var _ Authorizer = (*ConfiguredAuthorizer)(nil)

// An Option changes how an authorizer works, and never what it decides.
type Option func(*ConfiguredAuthorizer)

// WithoutCache has OPA evaluate every request, also one that it has just seen.
func WithoutCache() Option {
	return func(a *ConfiguredAuthorizer) { a.cache = nil }
}

// New translates a policy and prepares it for OPA.
func New(ctx context.Context, policy *model.Policy, options ...Option) (*ConfiguredAuthorizer, error) {
	tables := translate.New(policy)
	engine, err := newEngine(ctx, tables.Data)
	if err != nil {
		return nil, err
	}
	custom, err := customrego.Compile(policy.Sources)
	if err != nil {
		return nil, err
	}
	a := &ConfiguredAuthorizer{policy: policy, tables: tables, engine: engine, custom: custom, cache: newCache(tables.Rules)}
	for _, option := range options {
		option(a)
	}
	return a, nil
}

// Authorize implements Authorizer. It applies no queue's lifetime, so the
// decision has a lifetime only where custom Rego caps it.
func (a *ConfiguredAuthorizer) Authorize(ctx context.Context, r entity.Request) (entity.Decision, error) {
	return a.authorize(ctx, &r, false)
}

// authorize, with anyPriority, passes over a priority ACL that rejects a submission.
func (a *ConfiguredAuthorizer) authorize(ctx context.Context, r *entity.Request, anyPriority bool) (d entity.Decision, err error) {
	d.Revision = a.policy.Revision
	if r.Action = cmp.Or(r.Action, entity.Submit); a.custom != nil || a.cache.readsTime() {
		*r = r.WithDefaults() // the clock would be a good part of a cached decision's cost
	}
	var buffer [keyBytes]byte
	key := a.cache.key(buffer[:0], r, "")
	known := a.cache.get(key)
	if err := validate(r, known != nil); err != nil {
		d.Refuse(entity.InvalidRequest, "", "%v", err)
		return d, err
	}
	if known == nil {
		target, refusal := a.policy.Locate(r)
		if d.Queue = target.Path; refusal != nil {
			d.Reasons = []entity.Reason{*refusal}
			return d, nil
		}
		if known, err = a.evaluate(ctx, key, r.WithDefaults(), target); err != nil {
			d.Refuse(entity.PolicyError, "", "the policy could not be evaluated: %v", err)
			return d, err
		}
	}
	d.Allowed, d.Queue = true, known.queue
	checks := known.checks
	if last := len(checks) - 1; anyPriority && checks[last].reason.Code == entity.PriorityDenied {
		checks = checks[:last]
	}
	a.narrow(ctx, r, checks, &d)
	return d, nil
}

// validate passes over the groups of a request that is in the cache, which were
// valid when it was put there.
func validate(r *entity.Request, cached bool) error {
	groups := r.Groups
	if cached {
		r.Groups = nil
	}
	err := r.Validate()
	r.Groups = groups
	return err
}

// CheckPermission implements Authorizer.
func (a *ConfiguredAuthorizer) CheckPermission(ctx context.Context, subject entity.Subject, target entity.PrivilegedEntity) (bool, error) {
	request := entity.Request{Subject: subject, Queue: target.Queue}
	switch target.Type {
	case entity.Priority:
		request.Priority = &target.Priority
		d, err := a.Authorize(ctx, request)
		return d.Allowed && *d.Priority == target.Priority, err
	case entity.Queue:
		// A priority ACL that rejects refuses the priority, and not the queue.
		d, err := a.authorize(ctx, &request, true)
		return d.Allowed, err
	default:
		return false, fmt.Errorf("unknown entity type %q", target.Type)
	}
}

// narrow applies the ACLs and then custom Rego to a decision that so far allows.
func (a *ConfiguredAuthorizer) narrow(ctx context.Context, r *entity.Request, checks []check, d *entity.Decision) {
	if a.custom == nil {
		apply(checks, d)
		return
	}
	*d = a.applyCustom(ctx, *r, checks, *d) // copies, so that the others stay off the heap
}

// evaluate asks OPA what the action needs, and keeps the answer under key.
func (a *ConfiguredAuthorizer) evaluate(ctx context.Context, key []byte, r entity.Request, target model.Target) (*outcome, error) {
	results, err := a.engine.eval(ctx, r.Action, a.tables.Input(&r, target))
	if err != nil {
		return nil, err
	}
	found := &outcome{key: string(key), queue: target.Path, checks: make([]check, len(results))}
	for i, result := range results {
		found.checks[i] = a.explain(&r, target, result)
	}
	a.cache.put(found)
	return found, nil
}

// A check is one thing that an action needs, and whether the caller has it.
type check struct {
	ok       bool
	priority *int
	reason   entity.Reason
}

// apply goes through the checks up to the first that fails, whose reason is
// then the decision's last.
func apply(checks []check, d *entity.Decision) {
	// The caller may change its decision, so it shares nothing with the cache.
	own := &struct {
		priority int
		reasons  [2]entity.Reason
	}{}
	d.Reasons = append(own.reasons[:0], d.Reasons...)
	for i := range checks {
		c := &checks[i]
		if d.Reasons = append(d.Reasons, c.reason); !c.ok {
			*d = entity.Decision{ID: d.ID, Queue: d.Queue, Revision: d.Revision, Reasons: d.Reasons}
			return
		}
		if c.priority != nil {
			own.priority, d.Priority = *c.priority, &own.priority
		}
	}
}
