package autoqueue

import (
	"cmp"
	"errors"
	"slices"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/policies/model"
)

// RulesApply reports whether the placement rules have a say in a request.
// Where they have none, the queue is the one that was asked for.
func RulesApply(policy *model.Policy, r *entity.Request) bool {
	named := r.Queue != "" && r.Queue != entity.DefaultQueue
	return r.Action == entity.Submit && len(policy.Placement.Rules) > 0 && (!named || policy.Placement.Override.Value)
}

func place(policy *model.Policy, r *entity.Request) entity.Decision {
	if RulesApply(policy, r) {
		vars := newVariables(policy, r)
		for i := range policy.Placement.Rules {
			if decision, done := try(&policy.Placement.Rules[i], vars); done {
				return decision
			}
		}
	}
	return placeByName(policy, cmp.Or(r.Queue, entity.DefaultQueue))
}

func placeByName(policy *model.Policy, name string) (d entity.Decision) {
	target, err := policy.Resolve(name)
	if lookup, ok := errors.AsType[*model.LookupError](err); ok {
		d.Refuse(lookup.Code(), "", "%v", lookup)
		return d
	}
	if target.Queue.Template {
		if creator := target.Queue.Parent; creator.AutoCreate.ByRuleOnly {
			d.Refuse(entity.PlacementRefused, creator.AutoCreate.At.String(),
				"only a placement rule leads into a leaf of %s; submit without naming a queue", creator.Path)
			return d
		}
		if err := checkNewPath(target.Path); err != nil {
			d.Refuse(entity.PlacementRefused, "", "%v", err)
			return d
		}
	}
	return entity.Decision{Allowed: true, Queue: target.Path, Placement: target.Placement("")}
}

// try runs one rule. It is done unless the next rule has its turn.
func try(rule *model.PlacementRule, vars *variables) (d entity.Decision, done bool) {
	refuse := func(format string, args ...any) (entity.Decision, bool) {
		d.Refuse(entity.PlacementRefused, rule.At.String(), format, args...)
		return d, true
	}
	matched, err := matches(rule, vars)
	switch {
	case err != nil:
		return refuse("%v", err)
	case !matched:
		return d, false
	case rule.Effect == model.Refuse:
		return refuse("a placement rule refuses this submission")
	case rule.Effect == model.SetDefault:
		if vars.defaultQueue, err = vars.expandText(rule.Queue); err != nil {
			return refuse("%v", err)
		}
		return d, false
	}

	target, err := findLeaf(vars.policy, vars.expandPath(rule.Queue), rule.Create)
	miss, missed := errors.AsType[missError](err)
	switch {
	case err == nil:
		d.Explain(entity.Placed, rule.At.String(), "a placement rule chose %s", target.Path)
	case !missed || rule.Otherwise == model.ElseReject:
		return refuse("a placement rule found no queue for this submission: %v", err)
	case rule.Otherwise == model.ElseSkip:
		return d, false
	default:
		if target, err = findLeaf(vars.policy, vars.defaultQueue, false); err != nil {
			return refuse("a placement rule found no queue for this submission (%v), and the default won't do either: %v", miss, err)
		}
		d.Explain(entity.Placed, rule.At.String(), "a placement rule fell back to %s, because %v", target.Path, miss)
	}
	d.Allowed, d.Queue, d.Placement = true, target.Path, target.Placement(rule.Text)
	return d, true
}

func matches(rule *model.PlacementRule, vars *variables) (bool, error) {
	name, err := vars.expandText(rule.Name)
	switch rule.Match {
	case model.MatchEveryone:
		return true, nil
	case model.MatchUser:
		return name == vars.request.User, err
	case model.MatchGroup:
		return slices.Contains(vars.request.Groups, name), err
	case model.MatchApplication:
		return name == vars.request.Application.Name, err
	default:
		return false, nil
	}
}
