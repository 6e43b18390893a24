package translate

import (
	"cmp"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/policies/hadoop"
	"github.com/yarn-authzd/authzd/policies/model"
)

// Input returns the resolved request that checks.rego describes. The target is
// the queue at stake, as Policy.Locate or a placement rule found it.
//
// It leaves out the caller's principals that no rule on the way to the root
// names. They can't change the answer, and so a caller with hundreds of groups
// costs OPA no more than one with two.
func (t *Tables) Input(r *entity.Request, target model.Target) ast.Object {
	row := t.rowOf(target)
	input := ast.NewObject(
		ast.Item(word("action"), word(string(r.Action))),
		ast.Item(word("time"), number(r.Time.UnixMilli())),
		ast.Item(word("queue"), row.term),
		ast.Item(word("principals"), ast.ArrayTerm(row.principals(nil, r, target)...)),
	)
	if priority := r.PriorityAtStake(); priority != nil {
		input.Insert(word("priority"), number(*priority))
	}
	if r.Action == entity.Access {
		input.Insert(word("access"), word(string(r.Access)))
	}
	if r.Action.OnApplication() {
		input.Insert(word("application"), t.application(r))
	}
	return input
}

func (t *Tables) application(r *entity.Request) *ast.Term {
	home, _ := t.policy.Resolve(r.Application.Queue)
	home.Path = cmp.Or(home.Path, r.Application.Queue)
	var named principals
	acl := named.add(hadoop.ParseACL(r.ApplicationACL()))
	row := t.rowOf(home)
	return ast.ObjectTerm(
		ast.Item(word("queue"), row.term),
		ast.Item(word("gone"), ast.InternedTerm(home.Queue == nil)),
		ast.Item(word("principals"), ast.ArrayTerm(row.principals(named.collect(nil, &r.Subject, false), r, home)...)),
		ast.Item(word("owned"), ast.InternedTerm(r.User == r.Application.Owner)),
		ast.Item(word("acl"), setOf(acl)),
	)
}

func (t *Tables) rowOf(target model.Target) *row {
	return t.rows[t.policy.Governing(target)]
}

func (r *row) principals(terms []*ast.Term, request *entity.Request, target model.Target) []*ast.Term {
	ownsLeaf := target.NamedAfter(request.User)
	for at := r; at != nil; at = at.parent {
		terms = at.named.collect(terms, &request.Subject, ownsLeaf)
	}
	return terms
}
