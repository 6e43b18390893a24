package translate

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/policies/model"
)

// Tables is a policy as the Rego reads it, at data.authzd.tables.
type Tables struct {
	// Data is the whole data document.
	Data ast.Object
	// Rules has the policy's rules by the "id" that each has in Data.
	Rules []Rule

	policy  *model.Policy
	hasRego bool
	rows    map[*model.Queue]*row
	// acls has each queue's rules of one kind, by a name such as "submit
	// root.etl", and then by principal.
	acls ast.Object
}

// A Kind is what a rule is about.
type Kind string

// The kinds of rule.
const (
	Admins     Kind = "admins"
	Submit     Kind = "submit"
	Administer Kind = "administer"
	Denies     Kind = "denies"
	Priorities Kind = "priorities"
)

// A row is what translation knows of one queue.
type row struct {
	key    string
	parent *row
	// named has the principals that the queue's own rules name.
	named principals
	// These name the ACLs that hold in the queue, nearest first.
	submit, administer, denies, priorities []*ast.Term
	// term is the row in tables.queues.
	term *ast.Term
}

// New translates a policy. A queue refers to the rules that it inherits, so the
// tables grow with the policy's text, however many leaves share a long ACL.
func New(policy *model.Policy) *Tables {
	t := &Tables{policy: policy, hasRego: policy.HasRego(), rows: map[*model.Queue]*row{}, acls: ast.NewObject()}
	queues, names := ast.NewObject(), ast.NewObject()
	for q := range policy.Root.Subtree() {
		r := t.addQueue(q)
		key := ast.StringTerm(r.key)
		queues.Insert(key, r.term)
		if policy.OwnsName(q) {
			names.Insert(ast.StringTerm(q.Name), key)
		}
	}
	tables := ast.ObjectTerm(
		ast.Item(word("acls"), ast.NewTerm(t.acls)),
		ast.Item(word("queues"), ast.NewTerm(queues)),
		ast.Item(word("names"), ast.NewTerm(names)),
		ast.Item(word("custom"), ast.InternedTerm(t.hasRego)),
	)
	t.Data = ast.NewObject(ast.Item(word("authzd"), ast.ObjectTerm(ast.Item(word("tables"), tables))))
	return t
}

func (t *Tables) addQueue(q *model.Queue) *row {
	r := &row{key: q.Path, parent: t.rows[q.Parent]}
	if q.Template && !q.IsLeaf() {
		r.key += "." // a leaf's template may have the same path
	}
	above := r.parent
	if above == nil {
		above = &row{}
		t.addACL(r, Admins, t.grants(q, r, Admins, t.policy.Admins), nil)
	}
	r.submit = t.addACL(r, Submit, t.grants(q, r, Submit, q.Submit), above.submit)
	r.administer = t.addACL(r, Administer, t.grants(q, r, Administer, q.Administer), above.administer)
	r.denies = t.addACL(r, Denies, t.denies(q, r), above.denies)
	if r.priorities = above.priorities; q.Priorities != nil {
		r.priorities = t.addACL(r, Priorities, t.priorities(q, r), nil)
	}
	r.term, t.rows[q] = t.describe(q, r), r
	return r
}

// addACL returns the names of the queue's own ACL and of those inherited.
func (t *Tables) addACL(r *row, kind Kind, own index, inherited []*ast.Term) []*ast.Term {
	if len(own) == 0 && kind != Priorities { // an empty list of priorities still replaces the others
		return inherited
	}
	name := ast.StringTerm(string(kind) + " " + r.key)
	t.acls.Insert(name, own.term())
	return append([]*ast.Term{name}, inherited...)
}

func (t *Tables) describe(q *model.Queue, r *row) *ast.Term {
	fields := ast.NewObject(
		ast.Item(word("template"), ast.InternedTerm(q.Template)),
		ast.Item(word("max_priority"), number(t.policy.MaxPriority.Value)),
		ast.Item(word("default_priority"), number(t.cut(q.DefaultPriority.Value))),
	)
	addNames := func(field string, names []*ast.Term) {
		if len(names) > 0 {
			fields.Insert(word(field), ast.ArrayTerm(names...))
		}
	}
	addNames("submit", r.submit)
	addNames("administer", r.administer)
	addNames("submit_or_administer", slices.Concat(r.submit, r.administer))
	addNames("denies", r.denies)
	if list, onExceed := q.PriorityRules(); list != nil {
		fields.Insert(word("priorities"), r.priorities[0])
		fields.Insert(word("rejects"), ast.InternedTerm(onExceed.Value == model.Reject))
	}
	if code := refusal(q); code != "" {
		fields.Insert(word("refusal"), word(string(code)))
	}
	if t.hasRego {
		limit, byDefault := q.Lifetimes()
		fields.Insert(word("max_lifetime"), number(limit.Value))
		fields.Insert(word("default_lifetime"), number(byDefault.Value))
	}
	return ast.NewTerm(fields)
}

// refusal says why the queue takes no application that asks for it by name.
func refusal(q *model.Queue) entity.Code {
	switch {
	case !q.IsLeaf():
		return entity.QueueNotLeaf
	case q.Template && q.Parent.AutoCreate.ByRuleOnly:
		return entity.PlacementRefused
	case q.StoppedBy() != nil:
		return entity.QueueStopped
	default:
		return ""
	}
}

func (t *Tables) cut(priority int) int {
	return min(priority, t.policy.MaxPriority.Value)
}
