package console

import (
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/policies/model"
)

// A longer list links to its source for the rest.
const (
	maxRules      = 200
	maxPrincipals = 40
)

// rulesOf describes the rules that hold in a queue.
type rulesOf struct {
	policy *model.Policy
	queue  *model.Queue
}

// An origin is where a rule is written.
type origin struct {
	// From is set for a rule that is inherited.
	From *node
	// Source has no label for a default.
	Source link
}

type setting[T any] struct {
	Value  T
	Origin origin
}

type principal struct{ Kind, Name string }

// A rule is a grant, a deny or a priority entry.
type rule struct {
	Who, Except few[principal]
	model.Window
	// Dormant is set outside the window.
	Dormant bool
	Deny    *model.Deny
	Origin  origin
}

func (r rulesOf) origin(owner *model.Queue, at model.Position) origin {
	o := origin{Source: sourceLink(r.policy.Revision, at)}
	if owner != r.queue && owner != nil {
		o.From = &node{Queue: owner, URL: queueURL(owner)}
	}
	return o
}

// nearest returns the closest queue on the way to the root that passes, or nil.
func (r rulesOf) nearest(passes func(*model.Queue) bool) *model.Queue {
	for q := range r.queue.Lineage() {
		if passes(q) {
			return q
		}
	}
	return nil
}

// here leaves out the owner in a configured leaf, since only a created one has one.
func (r rulesOf) here(who model.Who) model.Who {
	who.LeafOwner = who.LeafOwner && (r.queue.Template || !r.queue.IsLeaf())
	return who
}

func (r rulesOf) rule(owner *model.Queue, who model.Who, window model.Window, at model.Position) rule {
	return rule{Who: first(maxPrincipals, principals(r.here(who))), Window: window, Dormant: !window.Holds(time.Now()), Origin: r.origin(owner, at)}
}

func principals(who model.Who) (list []principal) {
	if who.Everyone {
		return []principal{{"everyone", "everyone"}}
	}
	if who.LeafOwner {
		list = append(list, principal{"owner", "the queue's owner"})
	}
	for i, names := range [][]string{who.Groups, who.Users, who.RealUsers} {
		for _, name := range names {
			list = append(list, principal{[]string{"group", "user", "through"}[i], name})
		}
	}
	return list
}

// grants leaves out an ancestor's grant to nobody, which adds nothing here.
func (r rulesOf) grants(acl func(*model.Queue) []model.Grant) (rules few[rule]) {
	for q := range r.queue.Lineage() {
		for _, grant := range acl(q) {
			if q == r.queue || !r.here(grant.Who).Nobody() {
				rules.add(maxRules, func() rule { return r.rule(q, grant.Who, grant.Window, grant.At) })
			}
		}
	}
	return rules
}

func (r rulesOf) admins() (rules few[rule]) {
	for _, grant := range r.policy.Admins {
		rules.add(maxRules, func() rule { return r.rule(nil, grant.Who, grant.Window, grant.At) })
	}
	return rules
}

func (r rulesOf) denies() (rules few[rule]) {
	for q := range r.queue.Lineage() {
		for _, deny := range q.Denies {
			if r.here(deny.Who).Nobody() {
				continue
			}
			rules.add(maxRules, func() rule {
				shown := r.rule(q, deny.Who, deny.Window, deny.At)
				shown.Deny, shown.Except = &deny, first(maxPrincipals, principals(r.here(deny.Except)))
				return shown
			})
		}
	}
	return rules
}

func (r rulesOf) lifetimes() (longest, usual setting[int64]) {
	limit, byDefault := r.queue.Lifetimes()
	limitOwner := r.nearest(func(q *model.Queue) bool { return q.MaxLifetime.Set })
	defaultOwner := limitOwner
	if byDefault != limit {
		defaultOwner = r.nearest(func(q *model.Queue) bool { return q.DefaultLifetime == byDefault && !q.DefaultLifetimeImplied })
	}
	return setting[int64]{limit.Value, r.origin(limitOwner, limit.At)}, setting[int64]{byDefault.Value, r.origin(defaultOwner, byDefault.At)}
}

// inALine sums up a leaf as it is now. Who may administer it may submit too.
func (r rulesOf) inALine() leafView {
	limit, _ := r.queue.Lifetimes()
	view := leafView{node: node{Queue: r.queue, URL: queueURL(r.queue)}, MaxLifetime: limit.Value, MaxPriority: r.highestPriority()}
	var all []principal
	seen := map[principal]bool{}
	for q := range r.queue.Lineage() {
		view.Denies = view.Denies || len(q.Denies) > 0
		for _, grant := range slices.Concat(q.Submit, q.Administer) {
			for _, p := range principals(r.here(grant.Who)) {
				if grant.Holds(time.Now()) && !seen[p] {
					all, seen[p] = append(all, p), true
				}
			}
		}
	}
	if everyone := principals(model.Who{Everyone: true}); seen[everyone[0]] {
		all = everyone
	}
	view.Submit = first(4, all)
	return view
}
