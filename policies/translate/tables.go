package translate

import (
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/engine/index"
	"github.com/yarn-authzd/authzd/internal/engine/tables"
	"github.com/yarn-authzd/authzd/policies/model"
)

// Tables is a policy as the Rego reads it, at data.authzd.tables.
type Tables struct {
	// Data is the whole data document.
	Data ast.Object
	// Rules has the policy's rules by the "id" that each has in Data.
	//
	// Deprecated: The reasons of a decision already cite the rules that decided.
	Rules []Rule

	policy *model.Policy
}

// New translates a policy.
func New(policy *model.Policy) *Tables {
	t := &Tables{Data: tables.Of(policy).Data, policy: policy}
	for _, r := range index.Of(policy).Rules {
		t.Rules = append(t.Rules, Rule{Kind: Kind(r.Kind), Queue: r.Set.Queue, Who: r.Who, Window: r.Window, At: r.At, Deny: r.Deny, Entry: r.Entry})
	}
	return t
}

// Input returns the resolved request that checks.rego describes. The target is
// the queue at stake, as Policy.Locate or a placement rule found it.
//
// Deprecated: Decide with package admission or authz.
func (t *Tables) Input(r *entity.Request, target model.Target) ast.Object {
	translated := tables.Of(t.policy)
	return translated.Value(translated.Input(r, index.Of(t.policy).In(target, r.User)))
}

// A Kind is what a rule is about.
//
// Deprecated: It is part of Tables.Rules.
type Kind string

// Some of the kinds of rule.
//
// Deprecated: They are part of Tables.Rules.
const (
	Admins     Kind = "admins"
	Submit     Kind = "submit"
	Administer Kind = "administer"
	Denies     Kind = "denies"
	Priorities Kind = "priorities"
)

// A Rule ties a rule in the tables to the model.
//
// Deprecated: It is part of Tables.Rules.
type Rule struct {
	Kind Kind
	// Queue is where the rule is written. It is nil for a rule of a model.RuleBlock.
	Queue *model.Queue
	Who   model.Who
	model.Window
	At model.Position
	// Deny is set in Denies, and Entry in Priorities.
	Deny  *model.Deny
	Entry *model.PriorityEntry
}

// FirstGroup returns the first of these groups that the rule names, or "".
func (r *Rule) FirstGroup(groups []string) string {
	return (&index.Rule{Who: r.Who}).FirstGroup(groups)
}
