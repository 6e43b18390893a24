package reload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/yarn-authzd/authzd/internal/engine/customrego"
	"github.com/yarn-authzd/authzd/policies/model"
)

// checkNothingDropped refuses a change that nobody asked to load, if it could
// be a copy that stopped half way: a YAML or Rego file that is cut short often
// still parses. The files of a bundle are whole.
func checkNothingDropped(live, next revision) error {
	local := func(file string) bool { return !live.bundled[file] }
	dropped := droppedFile(live.files, next.files, local)
	if dropped == "" {
		dropped = droppedDeny(live.policy, next.policy, local)
	}
	if dropped == "" {
		dropped = droppedCustomDeny(live.files, next.files, local)
	}
	if dropped == "" {
		return nil
	}
	return fmt.Errorf("%s, so the change waits for an explicit reload: SIGHUP, or POST /v1/reload", dropped)
}

func droppedFile(before, after []model.Source, local func(string) bool) string {
	for _, old := range before {
		i := slices.IndexFunc(after, func(s model.Source) bool { return s.Name == old.Name })
		switch {
		case !local(old.Name):
		case i < 0:
			return old.Name + " is gone"
		case len(after[i].Content) < len(strings.TrimSpace(old.Content)) && strings.HasPrefix(old.Content, after[i].Content):
			return old.Name + " has lost its end"
		}
	}
	return ""
}

func droppedDeny(before, after *model.Policy, local func(string) bool) string {
	denies := map[string][]model.Deny{}
	for q := range after.Root.Subtree() {
		denies[q.Path] = append(denies[q.Path], q.Denies...)
	}
	for q := range before.Root.Subtree() {
		for _, old := range q.Denies {
			if local(old.At.File) && !slices.ContainsFunc(denies[q.Path], func(d model.Deny) bool { return covers(d, old) }) {
				return fmt.Sprintf("the deny on %s that stood at %s is gone or narrower", q.Path, old.At)
			}
		}
	}
	return ""
}

// covers reports whether a deny refuses all that the old one did.
func covers(deny, old model.Deny) bool {
	lasts := deny.Until.IsZero() || !old.Until.IsZero() && !deny.Until.Before(old.Until)
	return includes(deny.Who, old.Who) && includes(old.Except, deny.Except) &&
		subset(old.Actions, deny.Actions) && !deny.From.After(old.From) && lasts
}

func includes(all, some model.Who) bool {
	return all.Everyone || !some.Everyone && (all.LeafOwner || !some.LeafOwner) &&
		subset(some.Users, all.Users) && subset(some.Groups, all.Groups) && subset(some.RealUsers, all.RealUsers)
}

func subset[T comparable](some, all []T) bool {
	in := make(map[T]bool, len(all))
	for _, item := range all {
		in[item] = true
	}
	return !slices.ContainsFunc(some, func(item T) bool { return !in[item] })
}

// droppedCustomDeny can only count: nobody can tell if a rule became weaker.
func droppedCustomDeny(before, after []model.Source, local func(string) bool) string {
	count := func(sources []model.Source) map[string]int {
		denies := map[string]int{}
		rules, _ := customrego.Compile(sources) // both have loaded
		for at, effect := range rules.Effects() {
			if effect == "deny" {
				denies[at.File]++
			}
		}
		return denies
	}
	had, has := count(before), count(after)
	for _, source := range before {
		if local(source.Name) && has[source.Name] < had[source.Name] {
			return source.Name + " has fewer deny rules than before"
		}
	}
	return ""
}
