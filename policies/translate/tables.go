package translate

import (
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

	policy *model.Policy
	rows   map[*model.Queue]*row
	// The tables of rules, each by queue and then by principal.
	indexes map[Table]ast.Object
}

// A Table holds one kind of rule.
type Table string

// The tables of rules.
const (
	Admins     Table = "admins"
	Submit     Table = "submit"
	Administer Table = "administer"
	Denies     Table = "denies"
	Priorities Table = "priorities"
)

// A row is what translation knows of one queue.
type row struct {
	key    *ast.Term
	parent *row
	// named has the principals that the queue's own rules name.
	named principals
	// inherits lists, for each table, the queues with rules that hold here.
	inherits map[Table]*ast.Term
}

// New translates a policy. A queue refers to the rules that it inherits, so the
// tables grow with the policy's text, however many leaves share a long ACL.
func New(policy *model.Policy) *Tables {
	t := &Tables{policy: policy, rows: map[*model.Queue]*row{}, indexes: map[Table]ast.Object{}}
	queues, names, tables := ast.NewObject(), ast.NewObject(), ast.NewObject()
	for _, table := range []Table{Admins, Submit, Administer, Denies, Priorities} {
		t.indexes[table] = ast.NewObject()
	}
	for q := range policy.Root.Subtree() {
		r := t.addRules(q)
		queues.Insert(r.key, t.describe(q, r))
		if found, _ := policy.Find(q.Name); found == q {
			names.Insert(ast.StringTerm(q.Name), r.key)
		}
	}
	for table, byQueue := range t.indexes {
		tables.Insert(word(string(table)), ast.NewTerm(byQueue))
	}
	tables.Insert(word("queues"), ast.NewTerm(queues))
	tables.Insert(word("names"), ast.NewTerm(names))
	tables.Insert(word("max_priority"), number(policy.MaxPriority.Value))
	tables.Insert(word("custom"), ast.InternedTerm(policy.HasRego()))
	t.Data = ast.NewObject(ast.Item(word("authzd"), ast.ObjectTerm(ast.Item(word("tables"), ast.NewTerm(tables)))))
	return t
}

func (t *Tables) addRules(q *model.Queue) *row {
	key := q.Path
	if q.Template && !q.IsLeaf() {
		key += "." // a leaf's template may have the same path
	}
	r := &row{key: ast.StringTerm(key), parent: t.rows[q.Parent], inherits: map[Table]*ast.Term{}}
	t.rows[q] = r
	if q.Parent == nil {
		t.addTable(r, Admins, t.grants(q, r, Admins, t.policy.Admins))
	}
	t.addTable(r, Submit, t.grants(q, r, Submit, q.Submit))
	t.addTable(r, Administer, t.grants(q, r, Administer, q.Administer))
	t.addTable(r, Denies, t.denies(q, r))

	if q.Priorities != nil {
		t.indexes[Priorities].Insert(r.key, t.priorities(q, r).term())
		r.inherits[Priorities] = r.key
	} else if r.parent != nil {
		r.inherits[Priorities] = r.parent.inherits[Priorities]
	}
	return r
}

func (t *Tables) addTable(r *row, table Table, own index) {
	var inherited *ast.Term
	if r.parent != nil {
		inherited = r.parent.inherits[table]
	}
	if r.inherits[table] = inherited; len(own) == 0 {
		return
	}
	t.indexes[table].Insert(r.key, own.term())
	keys := []*ast.Term{r.key}
	if inherited != nil {
		inherited.Value.(*ast.Array).Foreach(func(key *ast.Term) { keys = append(keys, key) })
	}
	r.inherits[table] = ast.ArrayTerm(keys...)
}

// describe returns the queue's row in tables.queues.
func (t *Tables) describe(q *model.Queue, r *row) *ast.Term {
	list, onExceed := q.PriorityRules()
	fields := ast.NewObject(
		ast.Item(word("template"), ast.InternedTerm(q.Template)),
		ast.Item(word("default_priority"), number(t.cut(q.DefaultPriority.Value))),
	)
	for table, keys := range r.inherits {
		if keys != nil {
			fields.Insert(word(string(table)), keys)
		}
	}
	if list != nil && onExceed.Value == model.Reject {
		fields.Insert(word("rejects"), ast.InternedTerm(true))
	}
	if code := refusal(q); code != "" {
		fields.Insert(word("refusal"), word(string(code)))
	}
	if t.policy.HasRego() {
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
