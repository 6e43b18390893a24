package admission

import (
	"context"
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/plugins"
)

// An attempt is one valid request on its way through the stages. Each step
// reports whether the request is still allowed.
type attempt struct {
	pipeline *Pipeline
	revision *revision
	request  entity.Request
	dryRun   bool
	deadline time.Time // set by the first stage that needs one

	decision entity.Decision
	// placed says why a rule chose the queue. It is the one reason from an
	// earlier stage that helps to understand a refusal.
	placed []entity.Reason
}

func (a *attempt) decide(ctx context.Context) {
	allowed := a.place(ctx) && a.limitAndAuthorize(ctx)
	for i := firstOther; allowed && i < len(a.pipeline.stages); i++ {
		allowed = a.consult(ctx, i, plugins.Authorize) && a.consult(ctx, i, plugins.Limit)
	}
	if len(a.placed) > 0 {
		a.decision.Reasons = slices.Concat(a.placed, a.decision.Reasons)
	}
}

// limitAndAuthorize limits first, because custom Rego reads the lifetime that
// would be granted. But a caller who may not act at all is told that, and
// nothing of the limits.
func (a *attempt) limitAndAuthorize(ctx context.Context) bool {
	limited := entity.Decision{Allowed: true}
	if a.concerns(limiter, plugins.Limit) {
		var ok bool
		limited, ok = a.narrow(ctx, limiter, plugins.Limit)
		if !ok {
			return false
		}
	}
	authorized, ok := a.narrow(ctx, authorizer, plugins.Authorize)
	switch {
	case !ok:
		return false
	case !authorized.Allowed:
		return a.refuse(authorized.Reasons...)
	case !limited.Allowed:
		return a.refuse(limited.Reasons...)
	}
	reasons := authorized.Reasons
	if len(limited.Reasons) > 0 {
		// The authorizer's caps apply after the queue's own limit, and are told after it.
		caps := slices.IndexFunc(reasons, func(r entity.Reason) bool { return r.Code == entity.CustomCapped || r.Code == entity.LifetimeCut })
		if caps < 0 {
			caps = len(reasons)
		}
		reasons = slices.Concat(reasons[:caps], limited.Reasons, reasons[caps:])
	}
	a.decision.Reasons = reasons
	return true
}

func (a *attempt) concerns(stage int, question plugins.Question) bool {
	return (question != plugins.Limit || a.decision.LifetimeSeconds != nil) &&
		slices.Contains(a.pipeline.stages[stage].questions, question) &&
		a.revision.interests[stage].covers(a.request.Action, a.decision.Queue)
}

// narrow asks a stage about the decision so far, and takes over what it
// narrows. It returns the stage's own answer, and false if the stage failed.
func (a *attempt) narrow(ctx context.Context, stage int, question plugins.Question) (entity.Decision, bool) {
	answer, ok := a.ask(ctx, stage, question, &a.request, a.decision)
	if !ok || !answer.Allowed {
		return answer, ok
	}
	if err := takeOver(&a.request, &a.decision, &answer, stage == authorizer); err != nil {
		return answer, a.fail(stage, err)
	}
	return answer, true
}

// ask refuses the request, and returns false, if the stage fails.
func (a *attempt) ask(ctx context.Context, stage int, question plugins.Question, request *entity.Request, draft entity.Decision) (entity.Decision, bool) {
	s := a.pipeline.stages[stage]
	if !s.builtIn && a.deadline.IsZero() {
		a.deadline = time.Now().Add(a.pipeline.timeout)
	}
	draft.Reasons = nil
	query := plugins.Query{Question: question, Revision: a.revision.policy.Revision, Request: *request, Draft: draft, DryRun: a.dryRun}
	answer, err := a.send(ctx, stage, query)
	if err == nil && !answer.Decision.Allowed && len(answer.Decision.Reasons) == 0 {
		err = errNoReason
	}
	if err != nil {
		return entity.Decision{}, a.fail(stage, err)
	}
	return answer.Decision, true
}

func (a *attempt) fail(stage int, err error) bool {
	return a.refuse(entity.Reason{Code: entity.ProviderError, Message: "provider " + a.pipeline.stages[stage].name + " failed: " + sanitize(err.Error())})
}

func (a *attempt) refuse(reasons ...entity.Reason) bool {
	a.decision = entity.Decision{Queue: a.decision.Queue, Reasons: reasons}
	return false
}
