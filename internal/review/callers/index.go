package callers

import (
	"slices"

	"github.com/yarn-authzd/authzd/policies/model"
)

// Table is a kind of Rule.
type Table int

// The tables.
const (
	Admins Table = iota
	Submit
	Administer
	Denies
	Exceptions // to a deny
	Priorities
)

// A Rule is a place where a policy names callers.
type Rule struct {
	Table Table
	model.Window
	Queue *model.Queue
	// Order counts a queue's denies, or its priority entries.
	Order int
	// Deny is set in Denies and Exceptions, and Entry in Priorities.
	Deny  *model.Deny
	Entry *model.PriorityEntry

	id int
}

// An Index has a policy's rules by queue and principal.
type Index struct {
	Policy   *model.Policy
	StandIns StandIns
	// access has the ACLs and denies, and priorities the lists.
	access, priorities map[*model.Queue]*ruleSet
	differing          map[[2]*ruleSet][]Principal
	rules              int
}

// A ruleSet is the rules written on one queue.
type ruleSet struct {
	rules  []*Rule
	naming map[Principal][]*Rule
	// named lists the principals of each table.
	named [Priorities + 1][]Principal
}

// NewIndex indexes a policy. An Index is not safe for concurrent use.
func NewIndex(policy *model.Policy, standIns StandIns) *Index {
	ix := &Index{
		Policy: policy, StandIns: standIns,
		access: map[*model.Queue]*ruleSet{}, priorities: map[*model.Queue]*ruleSet{}, differing: map[[2]*ruleSet][]Principal{},
	}
	grants := func(q *model.Queue, table Table, acl []model.Grant) {
		for _, grant := range acl {
			ix.add(ix.access, grant.Who, &Rule{Table: table, Window: grant.Window, Queue: q})
		}
	}
	grants(policy.Root, Admins, policy.Admins)
	for q := range policy.Root.Subtree() {
		grants(q, Submit, q.Submit)
		grants(q, Administer, q.Administer)
		for i, deny := range q.Denies {
			ix.add(ix.access, deny.Who, &Rule{Table: Denies, Window: deny.Window, Queue: q, Order: i, Deny: &q.Denies[i]})
			ix.add(ix.access, deny.Except, &Rule{Table: Exceptions, Window: deny.Window, Queue: q, Order: i, Deny: &q.Denies[i]})
		}
		if q.Priorities != nil {
			for i, entry := range q.Priorities.Entries {
				ix.add(ix.priorities, entry.Who, &Rule{Table: Priorities, Window: entry.Window, Queue: q, Order: i, Entry: &q.Priorities.Entries[i]})
			}
		}
	}
	return ix
}

func (ix *Index) add(sets map[*model.Queue]*ruleSet, who model.Who, rule *Rule) {
	if who.Nobody() {
		return
	}
	set := sets[rule.Queue]
	if set == nil {
		set = &ruleSet{naming: map[Principal][]*Rule{}}
		sets[rule.Queue] = set
	}
	ix.rules++
	rule.id = ix.rules
	set.rules = append(set.rules, rule)
	for _, p := range principalsOf(who) {
		set.naming[p] = append(set.naming[p], rule)
		set.named[rule.Table] = append(set.named[rule.Table], p)
	}
}

// differingIn returns the principals that two queues' own ACLs and denies name
// differently.
func (ix *Index) differingIn(ours, theirs *ruleSet) []Principal {
	if found, known := ix.differing[[2]*ruleSet{ours, theirs}]; known || ours == theirs {
		return found
	}
	var a, b map[Principal][]*Rule
	if ours != nil {
		a = ours.naming
	}
	if theirs != nil {
		b = theirs.naming
	}
	var found []Principal
	for p, rules := range a {
		if !slices.EqualFunc(rules, b[p], alike) {
			found = append(found, p)
		}
	}
	for p := range b {
		if a[p] == nil {
			found = append(found, p)
		}
	}
	ix.differing[[2]*ruleSet{ours, theirs}] = found
	return found
}

func alike(a, b *Rule) bool {
	return a.Table == b.Table && a.Order == b.Order && a.From.Equal(b.From) && a.Until.Equal(b.Until) &&
		(a.Deny == nil || slices.Equal(a.Deny.Actions, b.Deny.Actions))
}
