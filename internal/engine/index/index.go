// Package index answers one question about a policy: which rules hold in this
// queue, and where is each from? The Rego's tables, the reasons of a decision,
// lint, who-can, diff and the console all ask it, and none walks the queue tree.
//
// It never says whether a request is allowed. Only OPA does that.
package index

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/yarn-authzd/authzd/policies/model"
)

// An Index has the rules of one policy. It is safe for concurrent use.
type Index struct {
	Policy *model.Policy
	// Rules has every rule, by its ID.
	Rules []*Rule
	// Queues has a set for each queue and template, parents first, and Blocks
	// has one for each of the policy's blocks.
	Queues, Blocks []*Set

	byQueue  map[*model.Queue]*Set
	patterns patterns
	kinds    map[Kind]bool
}

// A Set is the rules that are written in one place: on a queue, or in a block.
type Set struct {
	// ID counts the queues' sets, and then the blocks'.
	ID int
	// Name is unique. It is a queue's path, with a final dot for the template of
	// a parent, or "rules[N]" for a block.
	Name string
	// One of Queue and Block is set.
	Queue *model.Queue
	Block *model.RuleBlock
	// Parent is the set of the queue's parent.
	Parent *Set
	// Rules are in the order of Kinds, and then as they are written.
	Rules []*Rule
	// Named has all whom the rules and their exceptions name.
	Named Directory

	byKind    map[Kind][]*Rule
	narrowing narrowing
	gather    sync.Once
	mentions  map[Principal][]Mention
}

// Of returns the policy's index, which is built once.
func Of(policy *model.Policy) *Index {
	ix, _ := model.Derive(policy, func(policy *model.Policy) (*Index, error) { return build(policy), nil })
	return ix
}

func build(policy *model.Policy) *Index {
	ix := &Index{Policy: policy, byQueue: map[*model.Queue]*Set{}, kinds: map[Kind]bool{}, patterns: patterns{ids: map[string]listID{}}}
	ix.patterns.queues.Paths, ix.patterns.lists.Paths = true, true
	for q := range policy.Root.Subtree() {
		ix.addQueue(q)
	}
	for i := range policy.Blocks {
		ix.addBlock(&policy.Blocks[i])
	}
	return ix
}

func (ix *Index) addQueue(q *model.Queue) {
	set := &Set{ID: len(ix.Queues), Name: q.Path, Queue: q, Parent: ix.byQueue[q.Parent]}
	if q.Template && !q.IsLeaf() {
		set.Name += "." // a leaf's template may have the same path
	}
	ix.Queues = append(ix.Queues, set)
	ix.byQueue[q] = set

	if q.Parent == nil {
		ix.addGrants(set, Admins, ix.Policy.Admins)
	}
	ix.addAccess(set, &model.RuleBlock{Submit: q.Submit, Administer: q.Administer, View: q.View, Revokes: q.Revokes, Denies: q.Denies})
	if q.Priorities != nil {
		ranks := ranksOf(q.Priorities, ix.Policy.MaxPriority.Value)
		for i := range q.Priorities.Entries {
			entry := &q.Priorities.Entries[i]
			ix.add(set, &Rule{Kind: Priorities, Order: i, Rank: ranks[i], Who: entry.Who, Window: entry.Window, Terms: entry.Terms, At: entry.At, Entry: entry})
		}
	}
	for i := range q.Quotas {
		quota := &q.Quotas[i]
		terms := withException(model.Terms{Reason: quota.Reason}, model.Exception{Who: quota.Except})
		ix.add(set, &Rule{Kind: Quotas, Order: i, Who: quota.Who, Terms: terms, At: quota.At, Quota: quota})
	}
}

// ranksOf gives the highest rank to the entry with the highest maximum, and on a
// tie to the first. Hadoop's own lists prefer the lowest, and on a tie the last.
func ranksOf(list *model.PriorityList, clusterMax int) []int {
	order := make([]int, len(list.Entries))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int {
		a, b := list.Entries[i].Max, list.Entries[j].Max
		if list.Hadoop {
			return cmp.Or(cmp.Compare(min(b, clusterMax), min(a, clusterMax)), cmp.Compare(i, j))
		}
		return cmp.Or(cmp.Compare(a, b), cmp.Compare(j, i))
	})
	ranks := make([]int, len(order))
	for rank, i := range order {
		ranks[i] = rank
	}
	return ranks
}

func (ix *Index) addBlock(block *model.RuleBlock) {
	set := &Set{ID: len(ix.Queues) + len(ix.Blocks), Name: "rules[" + strconv.Itoa(len(ix.Blocks)) + "]", Block: block}
	ix.Blocks = append(ix.Blocks, set)
	ix.addAccess(set, block)
	ix.patterns.add(set)
}

func (ix *Index) addAccess(set *Set, rules *model.RuleBlock) {
	ix.addGrants(set, Submit, rules.Submit)
	ix.addGrants(set, Administer, rules.Administer)
	ix.addGrants(set, View, rules.View)
	for i := range rules.Revokes {
		revoke := &rules.Revokes[i]
		ix.add(set, &Rule{Kind: Revokes, Order: i, Who: revoke.Who, Window: revoke.Window, Terms: revoke.Terms, At: revoke.At, Revoke: revoke})
	}
	for i := range rules.Denies {
		deny := &rules.Denies[i]
		terms := withException(deny.Terms, model.Exception{Who: deny.Except, Teams: deny.ExceptTeams})
		ix.add(set, &Rule{Kind: Denies, Order: i, Who: deny.Who, Window: deny.Window, Terms: terms, At: deny.At, Deny: deny})
	}
}

func withException(terms model.Terms, except model.Exception) model.Terms {
	if !except.Nobody() {
		terms.Exceptions = append(slices.Clip(terms.Exceptions), except)
	}
	return terms
}

func (ix *Index) addGrants(set *Set, kind Kind, grants []model.Grant) {
	for i, grant := range grants {
		ix.add(set, &Rule{Kind: kind, Order: i, Who: grant.Who, Window: grant.Window, Terms: grant.Terms, At: grant.At})
	}
}

func (ix *Index) add(set *Set, rule *Rule) {
	rule.ID, rule.Set, rule.Source = len(ix.Rules), set, rule.At.String()
	ix.Rules = append(ix.Rules, rule)
	ix.kinds[rule.Kind] = true
	set.Rules = append(set.Rules, rule)
	if set.byKind == nil {
		set.byKind = map[Kind][]*Rule{}
	}
	set.byKind[rule.Kind] = append(set.byKind[rule.Kind], rule)
	rule.indexGroups()
	for _, who := range rule.Whos() {
		set.Named.Add(who)
	}
}

// Has reports whether the policy has any rule of a kind.
func (ix *Index) Has(kind Kind) bool { return ix.kinds[kind] }

// Set returns the set with this ID.
func (ix *Index) Set(id int) *Set {
	if id < len(ix.Queues) {
		return ix.Queues[id]
	}
	return ix.Blocks[id-len(ix.Queues)]
}

// Of returns the set's own rules of one kind.
func (s *Set) Of(kind Kind) []*Rule { return s.byKind[kind] }

// Place says where the set's rules hold, for a person: a path, or a block's patterns.
func (s *Set) Place() string {
	if s.Queue != nil {
		return s.Queue.Path
	}
	place := strings.Join(s.Block.Queues, ", ")
	if len(s.Block.ExceptQueues) > 0 {
		place += " except " + strings.Join(s.Block.ExceptQueues, ", ")
	}
	return place
}
