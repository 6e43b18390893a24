package admission

import (
	"context"
	"fmt"
	"slices"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/plugins"
	"github.com/yarn-authzd/authzd/policies/model"
)

// A choice is where the placement rules send a submission. With no
// target.Queue, no rule chose.
type choice struct {
	target  model.Target
	rule    string
	reasons []entity.Reason
}

// place finds the queue at stake, and drafts the decision there.
func (a *attempt) place(ctx context.Context) bool {
	r := &a.request
	chosen, ok := a.chooseForEndUser(ctx)
	if ok && chosen.target.Queue == nil {
		chosen, ok = a.choose(ctx, r)
	}
	if !ok {
		return false
	}
	var refusal *entity.Reason
	if chosen.target.Queue != nil {
		refusal = chosen.target.Refusal()
	} else {
		chosen.target, refusal = a.revision.policy.Locate(r)
	}
	target := chosen.target
	a.decision, a.placed = entity.Draft(r, target.Path), chosen.reasons
	switch {
	case refusal != nil:
		return a.refuse(*refusal)
	case r.Action != entity.Submit && r.Action != entity.Move:
		return true
	case target.Queue.Template:
		if err := model.CheckNewPath(target.Path); err != nil {
			return a.refuse(entity.Reason{Code: entity.PlacementRefused, Message: err.Error()})
		}
	}
	a.decision.Placement = target.Placement(chosen.rule)
	return true
}

// choose runs the placement rules, if any could match.
func (a *attempt) choose(ctx context.Context, r *entity.Request) (choice, bool) {
	policy := a.revision.policy
	if !a.revision.interests[placer].mayPlace(r) {
		return choice{}, true
	}
	answer, ok := a.ask(ctx, placer, plugins.Place, r, entity.Decision{Allowed: true})
	switch {
	case !ok:
		return choice{}, false
	case !answer.Allowed:
		return choice{}, a.refuse(answer.Reasons...)
	case answer.Queue == "":
		return choice{}, true
	}
	target, err := policy.Resolve(answer.Queue)
	if err != nil || answer.Placement == nil {
		return choice{}, a.fail(placer, fmt.Errorf("it chose %.200q, which is no placement in this policy", answer.Queue))
	}
	return choice{target: target, rule: answer.Placement.Rule, reasons: answer.Reasons}, true
}

// chooseForEndUser returns the queue of the user whom the caller names, if a
// rule gives them one and the caller may submit to it.
func (a *attempt) chooseForEndUser(ctx context.Context) (choice, bool) {
	user := a.request.PlaceFor
	if user.User == "" {
		return choice{}, true
	}
	theirs := a.request
	theirs.User, theirs.Groups, theirs.PlaceFor = user.User, user.Groups, entity.EndUser{}
	chosen, ok := a.choose(ctx, &theirs)
	if chosen.target.Queue == nil {
		return choice{}, ok
	}
	path := chosen.target.Path
	check := entity.Request{Action: entity.Access, Access: entity.SubmitAccess, Subject: a.request.Subject, Queue: path, Time: a.request.Time}
	answer, ok := a.ask(ctx, authorizer, plugins.Authorize, &check, entity.Draft(&check, path))
	switch {
	case answer.Allowed:
		return chosen, true
	case slices.ContainsFunc(answer.Reasons, func(r entity.Reason) bool { return r.Code == entity.PolicyError }):
		return choice{}, a.refuse(answer.Reasons...)
	default:
		return choice{}, ok
	}
}
