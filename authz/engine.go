package authz

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/policies/translate"
)

// A program is the translated Rego, compiled. Every policy has the same one.
type program struct {
	compiler *ast.Compiler
	queries  map[entity.Action]ast.Body
}

const resultsVar = "results"

var compiled = sync.OnceValues(func() (program, error) {
	compiler, err := ast.CompileModules(translate.CheckModules())
	p := program{compiler, map[entity.Action]ast.Body{}}
	for _, action := range entity.Actions() {
		if err == nil {
			p.queries[action], err = compiler.QueryCompiler().Compile(ast.MustParseBody(translate.ChecksQuery(action) + " = " + resultsVar))
		}
	}
	return p, err
})

// An engine evaluates the program on one policy's tables.
type engine struct {
	program
	store storage.Store
	// Nothing writes to the store, so all evaluations share one transaction.
	txn  storage.Transaction
	data *resident
}

// resident answers OPA's reads of data from the tables themselves. Its usual way
// is through the store, into a cache that it builds anew for each evaluation.
type resident struct{ tables ast.Object }

func (r *resident) Get(ref ast.Ref) ast.Value {
	value, _ := r.tables.Find(ref[1:]) // for nil, OPA asks the store
	return value
}

func (*resident) Put(ast.Ref, ast.Value) {}

func newEngine(ctx context.Context, data ast.Object) (*engine, error) {
	program, err := compiled()
	if err != nil {
		return nil, err
	}
	store := inmem.NewFromASTObject(data)
	txn, err := store.NewTransaction(ctx)
	return &engine{program, store, txn, &resident{data}}, err
}

// A result is one of the checks in checks.rego.
type result struct {
	ok       bool
	code     entity.Code
	priority *int
	rules    []int // indexes in Tables.Rules
}

// eval needs no deadline: the Rego is ours, and its work is bounded by the
// limits of a request.
func (e *engine) eval(ctx context.Context, action entity.Action, input ast.Object) ([]result, error) {
	var answer *ast.Term
	err := topdown.NewQuery(e.queries[action]).
		WithCompiler(e.compiler).
		WithStore(e.store).
		WithTransaction(e.txn).
		WithBaseCache(e.data).
		WithInput(ast.NewTerm(input)).
		WithMetrics(metrics.NoOp()).
		WithStrictBuiltinErrors(true).
		Iter(ctx, func(bindings topdown.QueryResult) error {
			answer = bindings[resultsVar]
			return nil
		})
	if err != nil {
		return nil, err
	}
	if answer == nil {
		return nil, errors.New("the checks are undefined")
	}
	checks, _ := answer.Value.(*ast.Array)
	if checks == nil || checks.Len() == 0 {
		return nil, fmt.Errorf("the checks are %v", answer)
	}
	results := make([]result, checks.Len())
	for i := range results {
		results[i] = resultOf(checks.Elem(i))
	}
	return results, nil
}

var (
	okKey       = ast.StringTerm("ok")
	codeKey     = ast.StringTerm("code")
	priorityKey = ast.StringTerm("priority")
	rulesKey    = ast.StringTerm("rules")
	idKey       = ast.StringTerm("id")
)

func resultOf(check *ast.Term) result {
	r := result{
		ok:   bool(field[ast.Boolean](check, okKey)),
		code: entity.Code(field[ast.String](check, codeKey)),
	}
	if number := field[ast.Number](check, priorityKey); number != "" {
		priority, _ := number.Int()
		r.priority = &priority
	}
	if rules := field[*ast.Array](check, rulesKey); rules != nil {
		rules.Foreach(func(rule *ast.Term) {
			id, _ := field[ast.Number](rule, idKey).Int()
			r.rules = append(r.rules, id)
		})
	}
	return r
}

// field returns the zero value for a field that is missing, which refuses.
func field[T ast.Value](object, key *ast.Term) (value T) {
	if term := object.Get(key); term != nil {
		value, _ = term.Value.(T)
	}
	return value
}
