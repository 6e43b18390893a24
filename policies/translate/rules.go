package translate

import (
	"cmp"
	"math"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/yarn-authzd/authzd/policies/model"
)

// A Rule ties a rule in the tables to the model, so that a check can be explained.
type Rule struct {
	Kind Kind
	// Queue is where the rule is written.
	Queue *model.Queue
	Who   model.Who
	model.Window
	At model.Position
	// Deny is set in Denies, and Entry in Priorities.
	Deny  *model.Deny
	Entry *model.PriorityEntry

	groups map[string]bool // Who.Groups, where the list is long
}

// FirstGroup returns the first of these groups that the rule names, or "".
func (r *Rule) FirstGroup(groups []string) string {
	for _, group := range groups {
		if r.groups[group] || r.groups == nil && slices.Contains(r.Who.Groups, group) {
			return group
		}
	}
	return ""
}

// forever is the last millisecond that JSON's numbers hold exactly.
var forever = number(int64(1<<53 - 1))

// An index has one queue's rules of one kind, by principal.
type index map[*ast.Term][]*ast.Term

func (ix index) term() *ast.Term {
	object := ast.NewObject()
	// The many principals with one and the same rule share a list.
	alone := map[*ast.Term]*ast.Term{}
	for principal, rules := range ix {
		list := alone[rules[0]]
		if len(rules) > 1 {
			list = ast.ArrayTerm(rules...)
		} else if list == nil {
			list = ast.ArrayTerm(rules...)
			alone[rules[0]] = list
		}
		object.Insert(principal, list)
	}
	return ast.NewTerm(object)
}

// add indexes a rule under each principal that it names.
func (t *Tables) add(ix index, r *row, rule Rule, fields ...[2]*ast.Term) {
	from, until := number(0), forever
	if !rule.From.IsZero() {
		from = number(rule.From.UnixMilli())
	}
	if !rule.Until.IsZero() {
		until = number(rule.Until.UnixMilli())
	}
	term := ast.ObjectTerm(append(fields,
		ast.Item(word("id"), number(len(t.Rules))),
		ast.Item(word("source"), ast.StringTerm(rule.At.String())),
		ast.Item(word("from"), from),
		ast.Item(word("until"), until),
	)...)
	if len(rule.Who.Groups) > 8 {
		rule.groups = map[string]bool{}
		for _, group := range rule.Who.Groups {
			rule.groups[group] = true
		}
	}
	t.Rules = append(t.Rules, rule)

	for _, principal := range r.named.add(rule.Who) {
		ix[principal] = append(ix[principal], term)
	}
}

func (t *Tables) grants(q *model.Queue, r *row, kind Kind, grants []model.Grant) index {
	ix := index{}
	for _, grant := range grants {
		t.add(ix, r, Rule{Kind: kind, Queue: q, Who: grant.Who, Window: grant.Window, At: grant.At})
	}
	return ix
}

func (t *Tables) denies(q *model.Queue, r *row) index {
	ix := index{}
	for i, deny := range q.Denies {
		var actions []*ast.Term
		for _, action := range deny.Actions {
			actions = append(actions, word(string(action)))
		}
		t.add(ix, r, Rule{Kind: Denies, Queue: q, Who: deny.Who, Window: deny.Window, At: deny.At, Deny: &q.Denies[i]},
			ast.Item(word("actions"), setOf(actions)),
			ast.Item(word("except"), setOf(r.named.add(deny.Except))))
	}
	return ix
}

func (t *Tables) priorities(q *model.Queue, r *row) index {
	ix, entries := index{}, q.Priorities.Entries
	ranks := t.ranks(q.Priorities)
	for i, entry := range entries {
		lowest := math.MinInt32
		if entry.Min.Set {
			lowest = t.cut(entry.Min.Value)
		}
		fields := [][2]*ast.Term{
			ast.Item(word("min"), number(lowest)),
			ast.Item(word("max"), number(t.cut(entry.Max))),
			ast.Item(word("rank"), number(ranks[i])),
		}
		if entry.Default.Set {
			fields = append(fields, ast.Item(word("default"), number(t.cut(entry.Default.Value))))
		}
		t.add(ix, r, Rule{Kind: Priorities, Queue: q, Who: entry.Who, Window: entry.Window, At: entry.At, Entry: &entries[i]}, fields...)
	}
	return ix
}

// ranks orders a list's entries by their claim to give a caller's default.
func (t *Tables) ranks(list *model.PriorityList) []int {
	order := make([]int, len(list.Entries))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := list.Entries[i].Max, list.Entries[j].Max
		if list.Hadoop {
			return cmp.Or(cmp.Compare(t.cut(b), t.cut(a)), cmp.Compare(i, j))
		}
		return cmp.Or(cmp.Compare(a, b), cmp.Compare(j, i))
	})
	ranks := make([]int, len(order))
	for rank, i := range order {
		ranks[i] = rank
	}
	return ranks
}

// setOf returns an object with these keys, since a bundle's JSON has no sets.
func setOf(keys []*ast.Term) *ast.Term {
	set := ast.NewObject()
	for _, key := range keys {
		set.Insert(key, ast.InternedTerm(true))
	}
	return ast.NewTerm(set)
}
