package suite

import (
	"maps"
	"slices"

	"github.com/yarn-authzd/authzd/internal/engine/customrego"
	"github.com/yarn-authzd/authzd/policies/model"
)

// A Rule is one line of a policy that can decide something.
type Rule struct {
	Source string `json:"source"`
	What   string `json:"what"`
}

// unreached returns the rules whose lines are not among those reached, in order.
func unreached(policy *model.Policy, reached map[string]bool) ([]Rule, error) {
	rules := map[model.Position]string{}
	add := func(at model.Position, what string) {
		if at.Column = 0; at.File != "" && !reached[at.String()] && rules[at] == "" {
			rules[at] = what
		}
	}
	addGrants := func(grants []model.Grant, what string) {
		for _, grant := range grants {
			if !grant.Nobody() {
				add(grant.At, what)
			}
		}
	}

	addGrants(policy.Admins, "admins")
	for _, rule := range policy.Placement.Rules {
		if rule.Effect != model.SetDefault {
			add(rule.At, "placement rule")
		}
	}
	for q := range policy.Root.Subtree() {
		addGrants(q.Submit, "submit on "+q.Path)
		addGrants(q.Administer, "administer on "+q.Path)
		for _, deny := range q.Denies {
			add(deny.At, "deny on "+q.Path)
		}
		for i := 0; q.Priorities != nil && i < len(q.Priorities.Entries); i++ {
			add(q.Priorities.Entries[i].At, "priority entry on "+q.Path)
		}
		if q.MaxLifetime.Value > 0 {
			add(q.MaxLifetime.At, "maximum lifetime of "+q.Path)
		}
		if q.DefaultLifetime.Value > 0 {
			add(q.DefaultLifetime.At, "default lifetime of "+q.Path)
		}
	}
	custom, err := customrego.Compile(policy.Sources)
	for at, effect := range custom.Effects() {
		add(at, "custom rule "+effect)
	}

	var list []Rule
	for _, at := range slices.SortedFunc(maps.Keys(rules), model.Position.Compare) {
		list = append(list, Rule{at.String(), rules[at]})
	}
	return list, err
}
