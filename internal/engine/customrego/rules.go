// Package customrego compiles and evaluates the Rego that a security team
// writes beside its policy, or a team in its delegated folder, in package
// authzd.custom.
package customrego

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/policies/model"
)

// Rules is a policy's custom Rego, ready to evaluate from many goroutines.
type Rules struct {
	all []*program
	// byQueue has the program of each subtree by its path. That of the policy's
	// own files is under the root's.
	byQueue map[string]*program
}

// A unit is the Rego and the data of one folder. Each is compiled apart, so no
// folder can read or change the rules or the data of another.
type unit struct {
	// Folder is "" for the policy's own files.
	Folder  string
	Sources []model.Source
}

// unitsOf returns the units among the sources, the policy's own first.
func unitsOf(sources []model.Source) (units []unit) {
	sources = slices.DeleteFunc(slices.Clone(sources), func(s model.Source) bool { return !s.IsRego() && !s.IsData() })
	model.SortByFolder(sources)
	for _, source := range sources {
		if len(units) == 0 || units[len(units)-1].Folder != source.Folder() {
			units = append(units, unit{Folder: source.Folder()})
		}
		last := &units[len(units)-1]
		last.Sources = append(last.Sources, source)
	}
	return units
}

// Of returns the policy's custom rules, which are compiled once, or nil if it
// has no Rego. Its error is a model.Errors.
func Of(policy *model.Policy) (*Rules, error) {
	return model.Derive(policy, func(policy *model.Policy) (*Rules, error) {
		programs, err := compileAll(policy.Sources)
		if err != nil || len(programs) == 0 {
			return nil, err
		}
		rules := &Rules{byQueue: map[string]*program{}}
		rules.add(model.RootName, programs[""])
		for _, q := range policy.Delegated() {
			rules.add(q.Path, programs[q.Delegation.Folder])
		}
		return rules, nil
	})
}

func (r *Rules) add(path string, p *program) {
	if p != nil {
		r.all = append(r.all, p)
		r.byQueue[path] = p
	}
}

// Check reports the faults of the custom Rego among the sources, as a model.Errors.
func Check(sources []model.Source) error {
	_, err := compileAll(sources)
	return err
}

// compileAll returns the program of each folder that has Rego.
func compileAll(sources []model.Source) (map[string]*program, error) {
	programs := map[string]*program{}
	var errs model.Errors
	for _, u := range unitsOf(sources) {
		p, err := compile(u)
		faults, inPolicy := errors.AsType[model.Errors](err)
		switch {
		case inPolicy:
			errs = append(errs, faults...)
		case err != nil:
			return nil, err
		case p != nil:
			programs[u.Folder] = p
		}
	}
	return programs, errs.Err()
}

// Effects yields the place and the name of each rule with an effect. A nil
// Rules has none.
func (r *Rules) Effects() iter.Seq2[model.Position, string] {
	return func(yield func(model.Position, string) bool) {
		if r == nil {
			return
		}
		for _, p := range r.all {
			for _, d := range p.definitions {
				if !yield(d.At, d.Effect) {
					return
				}
			}
		}
	}
}

// HoldIn reports whether any custom Rego is asked about the queue with this full path.
func (r *Rules) HoldIn(path string) bool {
	return r != nil && (r.byQueue[model.RootName] != nil || len(r.over(path)) > 0)
}

// over returns the programs that are asked about a queue, the outermost first.
func (r *Rules) over(path string) (programs []*program) {
	for cut := len(path); cut > len(model.RootName); cut = strings.LastIndexByte(path[:cut], '.') {
		if p := r.byQueue[path[:cut]]; p != nil {
			programs = append(programs, p)
		}
	}
	if own := r.byQueue[model.RootName]; own != nil {
		programs = append(programs, own)
	}
	slices.Reverse(programs)
	return programs
}

// Eval applies the rules to a request that would be granted this much: the
// policy's own, and those of each folder whose subtree has the granted queue. A
// rule that fails, or that is still running at the deadline, is named in the failure.
func (r *Rules) Eval(ctx context.Context, request *entity.Request, granted *entity.Decision) (_ Effects, failure *model.Error) {
	var all Effects
	for _, p := range r.over(granted.Queue) {
		effects, failure := p.eval(ctx, request, granted)
		if failure != nil {
			return Effects{}, failure
		}
		all.merge(effects)
	}
	return all, nil
}

func (e *Effects) merge(other Effects) {
	join := func(a, b []Message) []Message { return append(a, b[:min(len(b), maxMessages-len(a))]...) }
	lowest := func(a, b model.Setting[int64]) model.Setting[int64] {
		if b.Set && (!a.Set || b.Value < a.Value) {
			return b
		}
		return a
	}
	e.Deny, e.AllowSubmit = join(e.Deny, other.Deny), join(e.AllowSubmit, other.AllowSubmit)
	e.MaxPriority, e.MaxLifetime = lowest(e.MaxPriority, other.MaxPriority), lowest(e.MaxLifetime, other.MaxLifetime)
}
