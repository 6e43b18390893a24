package callers

import (
	"slices"
	"strings"

	"github.com/yarn-authzd/authzd/policies/model"
)

// A Site is a queue to ask about, with the rules that hold there.
type Site struct {
	// Path has model.AnyName where any name will do.
	Path string
	// Queue is nil where the policy has none at Path, and then no rule holds.
	Queue *model.Queue

	index *Index
	sets  []*ruleSet
}

// Site returns the site at a full path.
func (ix *Index) Site(path string) Site {
	target, _ := ix.Policy.Resolve(path)
	s := Site{Path: path, Queue: target.Queue, index: ix}
	if s.Queue == nil {
		return s
	}
	listed := false
	for q := range s.Queue.Lineage() {
		if set := ix.access[q]; set != nil {
			s.sets = append(s.sets, set)
		}
		if set := ix.priorities[q]; set != nil && !listed {
			s.sets = append(s.sets, set)
		}
		listed = listed || q.Priorities != nil
	}
	return s
}

// Leaf is Site for a path that counts only as a leaf.
func (ix *Index) Leaf(path string) Site {
	if s := ix.Site(path); s.Queue != nil && s.Queue.IsLeaf() {
		return s
	}
	return Site{Path: path, index: ix}
}

// Leaves returns the paths of a policy's leaves and leaf templates.
func Leaves(policy *model.Policy) (paths []string) {
	for q := range policy.Root.Subtree() {
		if q.IsLeaf() {
			paths = append(paths, q.Path)
		}
	}
	return paths
}

func (s Site) name() string { return s.Path[strings.LastIndexByte(s.Path, '.')+1:] }

// PathFor returns the queue that a caller asks for to come here. It is not ok
// for the owner of a leaf that has rules of its own, and so is another site.
func (s Site) PathFor(c Caller) (path string, ok bool) {
	if !strings.Contains(s.Path, model.AnyName) {
		return s.Path, true
	}
	parts := strings.Split(s.Path, ".")
	for i, part := range parts {
		if part == model.AnyName {
			parts[i] = s.index.StandIns.Queue
		}
	}
	if s.name() != model.AnyName || !slices.Contains(c, Principal{Kind: LeafOwner}) {
		return strings.Join(parts, "."), true
	}
	parts[len(parts)-1] = model.LeafName(s.index.StandIns.Request(c).User)
	path = strings.Join(parts, ".")
	target, _ := s.index.Policy.Resolve(path)
	return path, target.Queue == s.Queue && model.CheckQueueName(parts[len(parts)-1]) == nil
}

// Rules returns the rules of some tables that hold here, at any time.
func (s Site) Rules(tables ...Table) (rules []*Rule) {
	for _, set := range s.sets {
		for _, rule := range set.rules {
			if slices.Contains(tables, rule.Table) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// Naming returns the rules here that name a caller, at any time.
func (s Site) Naming(c Caller) (rules []*Rule) {
	for _, set := range s.sets {
		rules = append(rules, set.naming[Principal{Kind: everyone}]...)
		for _, p := range c {
			rules = append(rules, set.naming[p]...)
			if p.Kind == User && s.Queue.Template && s.name() != model.AnyName && s.name() == model.LeafName(p.Name) {
				rules = append(rules, set.naming[Principal{Kind: LeafOwner}]...)
			}
		}
	}
	return rules
}

// Named returns the principals that some tables name here, with repeats.
func (s Site) Named(tables ...Table) (named []Principal) {
	for _, set := range s.sets {
		for _, table := range tables {
			named = s.appendAsked(named, set.named[table])
		}
	}
	return named
}

// appendAsked appends principals as one asks about them here: everyone is the
// empty Caller, and the owner of a leaf with a known name is a user.
func (s Site) appendAsked(to, principals []Principal) []Principal {
	for _, p := range principals {
		switch {
		case p.Kind == everyone || p.Kind == LeafOwner && !s.Queue.Template:
		case p.Kind == LeafOwner && s.name() != model.AnyName:
			to = append(to, Principal{User, strings.ReplaceAll(s.name(), "_dot_", ".")})
		default:
			to = append(to, p)
		}
	}
	return to
}

// Differing returns the principals that the ACLs and denies of the same path
// in two policies name differently, and whether those rules differ at all.
func (s Site) Differing(other Site) (named []Principal, differ bool) {
	if s.Queue == nil || other.Queue == nil || s.Queue.Template != other.Queue.Template {
		return append(s.Named(Admins, Submit, Administer), other.Named(Admins, Submit, Administer)...), true
	}
	for a, b := s.Queue, other.Queue; a != nil; a, b = a.Parent, b.Parent {
		found := s.index.differingIn(s.index.access[a], other.index.access[b])
		named, differ = s.appendAsked(named, found), differ || len(found) > 0
	}
	return named, differ
}
