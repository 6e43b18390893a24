package authz

import (
	"context"
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/format/text"
)

// applyCustom is apply for a policy with custom Rego, which sees the request as
// the ACLs leave it.
func (a *ConfiguredAuthorizer) applyCustom(ctx context.Context, r entity.Request, checks []check, decision entity.Decision) entity.Decision {
	d := &decision
	closed := slices.IndexFunc(checks, func(c check) bool { return c.reason.Code == entity.QueueACLDenied })
	if r.Access == entity.AdministerAccess {
		closed = -1
	}
	lifted := slices.Clone(checks)
	if closed >= 0 {
		lifted[closed].ok = true
	}
	draft := *d
	if draft.LifetimeSeconds == nil {
		asked := entity.Draft(&r, d.Queue)
		draft.LifetimeSeconds, draft.ExpiresAt = asked.LifetimeSeconds, asked.ExpiresAt
	}
	if apply(lifted, &draft); !draft.Allowed {
		apply(checks, d) // no custom rule could allow it
		return decision
	}

	if home, err := a.policy.Resolve(r.Application.Queue); err == nil {
		r.Application.Queue = home.Path
	}
	effects, failure := a.custom.Eval(ctx, &r, &draft)
	if failure != nil {
		d.Refuse(entity.PolicyError, failure.At.String(), "%s", failure.Message)
		return decision
	}
	if closed >= 0 && len(effects.AllowSubmit) > 0 {
		grant := effects.AllowSubmit[0]
		lifted[closed].reason = entity.Reason{Code: entity.CustomGranted, Source: grant.At.String(), Message: grant.Message}
		checks = lifted
	}
	apply(checks, d)
	for _, deny := range effects.Deny {
		d.Refuse(entity.CustomDenied, deny.At.String(), "%s", deny.Message)
	}
	if limit := effects.MaxPriority; limit.Set && d.Allowed && d.Priority != nil && int64(*d.Priority) > limit.Value {
		d.Explain(entity.CustomCapped, limit.At.String(), "a custom rule lowers priority %d to %d", *d.Priority, limit.Value)
		d.Priority = new(int(limit.Value))
	}
	if limit := effects.MaxLifetime; limit.Set && d.Allowed && draft.LifetimeSeconds != nil {
		capLifetime(&r, d, draft.ExpiresAt, limit.Value, limit.At.String())
	}
	return decision
}

// capLifetime holds an expiry to so many seconds from submission.
func capLifetime(r *entity.Request, d *entity.Decision, expiry time.Time, seconds int64, source string) {
	last := r.SubmittedAt().Add(time.Duration(seconds) * time.Second)
	if !expiry.IsZero() && !expiry.After(last) {
		return
	}
	limit := "a custom rule allows " + text.FormatSeconds(seconds) + " from submission"
	switch passed := !last.After(r.Time); {
	case passed && r.Action == entity.UpdateLifetime:
		d.Refuse(entity.LifetimeExceeded, source, "%s, which has passed, so the expiry stays as it is", limit)
	case passed && !r.Force:
		d.Refuse(entity.LifetimeExceeded, source, "%s, which has passed; with force the application is moved and killed at once", limit)
	default:
		d.SetExpiry(r.SubmittedAt(), last)
		d.Kill = d.Kill || passed
		d.Explain(entity.CustomCapped, source, "%s, so the application expires at %s", limit, last.UTC().Format(time.RFC3339))
	}
}
