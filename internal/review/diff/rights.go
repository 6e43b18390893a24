package diff

import (
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/review/callers"
	"github.com/yarn-authzd/authzd/internal/review/probe"
)

var queueRights, actions = probe.QueueRights(), entity.Actions()

func (d *differ) compareRights(sites pair, leaf int32, rights []probe.Right) []sighting {
	named, differ := sites[0].Differing(sites[1])
	if !differ {
		return nil
	}
	found, complete := d.explore(search{
		named: append(named, sites.named(callers.Denies, callers.Exceptions)...), sites: sites[:],
		// It takes one principal to be granted or denied, and one to escape each deny.
		size:    1 + len(sites.rules(callers.Exceptions)),
		rules:   sites.rules(callers.Admins, callers.Submit, callers.Administer, callers.Denies),
		compare: func(who callers.Caller, at time.Time) []delta { return d.rightsOf(who, sites, rights, at) },
	})
	if !complete {
		d.incomplete["denies"] = append(d.incomplete["denies"], leaf)
	}
	// The bare ACL is news only where the right to submit stays as it was.
	var submit delta
	var submitter callers.Caller
	var from, until time.Time
	return slices.DeleteFunc(found, func(s sighting) bool {
		if s.aspect == Aspect(probe.Submit) {
			submit, submitter, from, until = s.delta, s.who, s.From, s.Until
		}
		return s.aspect == Aspect(probe.SubmitACL) && s.direction == submit.direction && slices.Equal(s.who, submitter) && s.From.Equal(from) && s.Until.Equal(until)
	})
}

func (d *differ) rightsOf(who callers.Caller, sites pair, rights []probe.Right, at time.Time) (changes []delta) {
	path, ok := sites.pathFor(who)
	was, is := standingOf(sites[0].Naming(who), at), standingOf(sites[1].Naming(who), at)
	if !ok || was == is {
		return nil
	}
	for _, right := range rights {
		var states [2]probe.State
		for i, key := range []standing{was, is} {
			side := d.sides[i]
			key.right = right
			if states[i] = side.rights[key]; sites[i].Queue == nil {
				states[i] = probe.NotGranted
			} else if states[i] == "" {
				decision := side.acls.Try(right.Request(d.standIns.Request(who), path, d.standIns.Owner, at))
				states[i] = probe.StateOf(&decision)
				side.rights[key] = states[i]
			}
		}
		before, after := states[0], states[1]
		change := delta{aspect: Aspect(right), direction: Narrows, after: string(after)}
		if after == probe.Granted || before == probe.Denied {
			change.direction = Widens
		}
		if after == probe.NotGranted {
			change.before = string(before)
		}
		bothThere := sites[0].Queue != nil && sites[1].Queue != nil
		if before != after && (bothThere || before == probe.Granted || after == probe.Granted) {
			changes = append(changes, change)
		}
	}
	return changes
}

// A standing is the kinds of rule that name a caller. OPA is asked about one
// caller with each, which is what makes thousands of queues quick.
type standing struct {
	right          probe.Right
	tables, denied uint
}

func standingOf(rules []*callers.Rule, at time.Time) (s standing) {
	for _, rule := range rules {
		excepted := func(r *callers.Rule) bool { return r.Table == callers.Exceptions && r.Deny == rule.Deny }
		switch {
		case rule.Table > callers.Denies || !rule.Holds(at):
		case rule.Table != callers.Denies:
			s.tables |= 1 << rule.Table
		case !slices.ContainsFunc(rules, excepted):
			for _, action := range rule.Deny.Actions {
				s.denied |= 1 << slices.Index(actions, action)
			}
		}
	}
	return s
}
