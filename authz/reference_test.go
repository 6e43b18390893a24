package authz_test

import (
	"math"
	"slices"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/policies/hadoop"
	"github.com/yarn-authzd/authzd/policies/model"
)

// reference decides by walking the model, with no index and no Rego.
type reference struct {
	entity.Request
	policy *model.Policy
}

func (r reference) decide() (allowed bool, priority *int) {
	target, refusal := r.policy.Locate(&r.Request)
	if refusal != nil || r.Action.OnApplication() && !r.mayAct() {
		return false, nil
	}
	switch r.Action {
	case entity.Admin:
		return !r.denied(target, entity.Admin) && r.granted(target, r.policy.Admins), nil
	case entity.Access:
		if r.Access == entity.SubmitAccess {
			return !r.denied(target, entity.Submit) && r.inherits(target, false), nil
		}
		return !r.denied(target, entity.Kill) && r.inherits(target, true), nil
	case entity.Submit, entity.Move:
		if r.denied(target, entity.Submit) || r.denied(target, r.Action) || !r.inherits(target, false) && !r.inherits(target, true) {
			return false, nil
		}
	case entity.UpdatePriority:
	default:
		return true, nil
	}
	priority = r.priority(target)
	return priority != nil, priority
}

func (r reference) mayAct() bool {
	home, err := r.policy.Resolve(r.Application.Queue)
	if err != nil {
		home.Path = r.Application.Queue
	}
	owner, acl := r.User == r.Application.Owner, r.Application.ModifyACL
	if r.Action == entity.View {
		acl = r.Application.ViewACL
	}
	if owner && (r.Action == entity.View || r.Action == entity.Kill) {
		return true
	}
	return !r.denied(home, r.Action) &&
		(owner || r.granted(home, r.policy.Admins) || r.is(hadoop.ParseACL(acl), home) || err == nil && r.inherits(home, true))
}

func (r reference) is(who model.Who, at model.Target) bool {
	return who.Everyone || slices.Contains(who.Users, r.User) || slices.Contains(who.RealUsers, r.RealUser) ||
		slices.ContainsFunc(r.Groups, func(group string) bool { return slices.Contains(who.Groups, group) }) ||
		who.LeafOwner && at.NamedAfter(r.User)
}

func (r reference) granted(at model.Target, grants []model.Grant) bool {
	return slices.ContainsFunc(grants, func(g model.Grant) bool { return g.Holds(r.Time) && r.is(g.Who, at) })
}

func (r reference) queue(at model.Target) *model.Queue {
	if at.Queue == nil {
		return r.policy.NearestConfigured(at.Path)
	}
	return at.Queue
}

func (r reference) inherits(at model.Target, administer bool) bool {
	for q := at.Queue; q != nil; q = q.Parent {
		if administer && r.granted(at, q.Administer) || !administer && r.granted(at, q.Submit) {
			return true
		}
	}
	return false
}

func (r reference) denied(at model.Target, action entity.Action) bool {
	for q := r.queue(at); q != nil; q = q.Parent {
		for _, deny := range q.Denies {
			if deny.Holds(r.Time) && slices.Contains(deny.Actions, action) && r.is(deny.Who, at) && !r.is(deny.Except, at) {
				return true
			}
		}
	}
	return false
}

// priority follows the five steps of docs/hadoop-configuration.md.
func (r reference) priority(at model.Target) *int {
	queue, top := r.queue(at), r.policy.MaxPriority.Value
	list, onExceed := queue.PriorityRules()
	var matching []model.PriorityEntry
	for i := 0; list != nil && i < len(list.Entries); i++ {
		if entry := list.Entries[i]; entry.Holds(r.Time) && r.is(entry.Who, at) {
			if !entry.Min.Set {
				entry.Min.Value = math.MinInt
			}
			matching = append(matching, entry)
		}
	}

	wanted := queue.DefaultPriority.Value
	if asked := r.PriorityAtStake(); asked != nil {
		wanted = *asked
	} else if len(matching) > 0 {
		best := matching[0]
		for _, entry := range matching {
			if list.Hadoop && min(entry.Max, top) <= min(best.Max, top) || !list.Hadoop && entry.Max > best.Max {
				best = entry
			}
		}
		if wanted = max(best.Min.Value, min(wanted, best.Max)); best.Default.Set {
			wanted = best.Default.Value
		}
	}
	wanted = min(wanted, top)

	var below []int
	for _, entry := range matching {
		if min(entry.Min.Value, top) <= wanted && wanted <= entry.Max {
			return &wanted
		} else if entry.Max < wanted {
			below = append(below, entry.Max)
		}
	}
	switch {
	case list == nil:
		return &wanted
	case onExceed.Value == model.Reject:
		return nil
	case len(below) > 0:
		return new(slices.Max(below))
	default:
		return new(min(wanted, queue.DefaultPriority.Value))
	}
}
