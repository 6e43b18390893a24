package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/format/text"
)

// RootName is the name and the path of the root queue.
const RootName = "root"

// Index prepares the policy for look-ups. A reader calls it when the tree is built.
func (p *Policy) Index() {
	p.byPath, p.byName = map[string]*Queue{}, map[string][]*Queue{}
	p.derived = new(sync.Map)
	for q := range p.Root.Subtree() {
		if q.Template {
			continue
		}
		p.byPath[q.Path] = q
		if !q.FullPathOnly {
			p.byName[q.Name] = append(p.byName[q.Name], q)
		}
	}
}

// A LookupError says why a name leads to no queue.
type LookupError struct {
	Name string
	// Candidates has the full paths of the queues that share an ambiguous name.
	Candidates []string
}

// maxCandidatesShown keeps a message short where every team has a "dev".
const maxCandidatesShown = 8

func (e *LookupError) Error() string {
	if len(e.Candidates) == 0 {
		return fmt.Sprintf("there is no queue %q", e.Name)
	}
	list := strings.Join(e.Candidates[:min(len(e.Candidates), maxCandidatesShown)], ", ")
	if more := len(e.Candidates) - maxCandidatesShown; more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Sprintf("the queue name %q is ambiguous; use a full path: %s", e.Name, list)
}

// Code is the reason code for refusing a request on this error.
func (e *LookupError) Code() entity.Code {
	if len(e.Candidates) > 0 {
		return entity.QueueAmbiguous
	}
	return entity.QueueUnknown
}

// Find returns the configured queue with this full path or unique short name.
// Its error is a *LookupError.
func (p *Policy) Find(name string) (*Queue, error) {
	if q := p.find(name); q != nil {
		return q, nil
	}
	return nil, p.lookupError(name)
}

// Namesakes returns the configured queues that have this short name.
func (p *Policy) Namesakes(name string) []*Queue { return slices.Clip(p.byName[name]) }

// OwnsName reports whether the queue's short name leads to it.
func (p *Policy) OwnsName(q *Queue) bool { return p.find(q.Name) == q }

func (p *Policy) find(name string) *Queue {
	if q, ok := p.byPath[name]; ok {
		return q
	}
	if named := p.byName[name]; len(named) == 1 {
		return named[0]
	}
	return nil
}

func (p *Policy) lookupError(name string) *LookupError {
	err := &LookupError{Name: name}
	for _, q := range p.byName[name] {
		err.Candidates = append(err.Candidates, q.Path)
	}
	return err
}

// Suggest returns `; did you mean "root.x"?` for a name that leads to no queue,
// or "". It costs a pass over every queue.
func (p *Policy) Suggest(name string) string {
	if len(p.byName[name]) > 0 {
		return ""
	}
	for q := range p.Root.Subtree() {
		if q.FullPathOnly && !q.Template && q.Name == name {
			return fmt.Sprintf("; a queue that a delegated folder adds needs its full path, as in %q", q.Path)
		}
	}
	cut := strings.LastIndexByte(name, '.')
	// Of two names that are as close, the first wins, so siblings come first.
	var choices []string
	parent := p.find(name[:max(cut, 0)])
	if parent != nil {
		for _, sibling := range parent.Children {
			choices = append(choices, sibling.Name)
		}
	}
	closest := text.Closest(name[cut+1:], append(choices, slices.Sorted(maps.Keys(p.byName))...))
	if slices.Contains(choices, closest) {
		return fmt.Sprintf("; did you mean %q?", parent.Path+"."+closest)
	}
	if closest == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", p.byName[closest][0].Path)
}

// A Target is a queue that a name leads to.
type Target struct {
	// Path is the full path, with real names in place of a template's.
	Path string
	// Queue has the rules. For an auto-created leaf it is the template.
	Queue *Queue
}

// Resolve is Find for queues that may be auto-created: a path below a parent
// that creates queues leads to the template of that leaf, whether or not the
// leaf exists yet. Such a path may begin with a unique short name.
func (p *Policy) Resolve(name string) (Target, error) {
	if q := p.find(name); q != nil {
		return Target{Path: q.Path, Queue: q}, nil
	}
	first, below, more := strings.Cut(name, ".")
	start := p.find(first)
	q := start
	for rest := below; more && q != nil; {
		var part string
		part, rest, more = strings.Cut(rest, ".")
		q = p.step(q, part, more)
	}
	if q == nil || !q.Template {
		return Target{}, p.lookupError(name)
	}
	return Target{Path: start.Path + "." + below, Queue: q}, nil
}

// step goes down one level, to a configured child or else to a template.
func (p *Policy) step(parent *Queue, name string, wantParent bool) *Queue {
	if child, ok := p.byPath[parent.Path+"."+name]; ok {
		return child
	}
	if parent.AutoCreate == nil || name == "" {
		return nil
	}
	templates := parent.AutoCreate.Leaves
	if wantParent {
		templates = parent.AutoCreate.Parents
	}
	if named, ok := templates[name]; ok {
		return named
	}
	return templates[AnyName]
}

// Placement describes the target as the place of a submission.
func (t Target) Placement(rule string) *entity.Placement {
	cut := strings.LastIndexByte(t.Path, '.')
	return &entity.Placement{Queue: t.Path[cut+1:], Parent: t.Path[:max(cut, 0)], Rule: rule, Created: t.Queue.Template}
}

// LeafName is the name that a user or group has as a queue, where a dot would
// start a new level.
func LeafName(name string) string {
	return strings.ReplaceAll(name, ".", "_dot_")
}

// NamedAfter reports whether the target is an auto-created leaf with this
// user's name.
func (t Target) NamedAfter(user string) bool {
	return t.Queue != nil && t.Queue.Template && t.Path[strings.LastIndexByte(t.Path, '.')+1:] == LeafName(user)
}
