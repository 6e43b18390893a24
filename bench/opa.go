package main

import (
	"context"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
)

type object = map[string]any

// handWritten is what a team would write: queues by name, and lists as lists.
const handWritten = `package bench

default allow := false

allow if {
	may_submit
	may_use_priority
}

queue := data.queues[input.queue]

department := data.departments[queue.department]

may_submit if input.user in queue.users

may_submit if queue.team in input.groups

may_submit if department.leads in input.groups

may_use_priority if {
	some range in department.ranges
	input.priority <= range.max
	matches(range)
}

matches(range) if range.group == ""

matches(range) if range.group in input.groups
`

// newPlainOPA evaluates as OPA's guide to embedding it shows.
func newPlainOPA(ctx context.Context, c *cluster) (engine, error) {
	queues, departments := object{}, object{}
	for _, q := range c.queues {
		queues[q.path] = object{"department": q.department.path, "team": q.team, "users": q.users}
	}
	for _, d := range c.departments {
		var ranges []object
		for _, r := range d.ranges {
			ranges = append(ranges, object{"group": r.group, "max": r.max})
		}
		departments[d.path] = object{"leads": d.leads, "ranges": ranges}
	}
	store := inmem.NewFromObject(object{"queues": queues, "departments": departments})
	query, err := rego.New(rego.Query("data.bench.allow"), rego.Module("bench.rego", handWritten), rego.Store(store)).PrepareForEval(ctx)
	return func(r request) func() (bool, error) {
		input := r.forOPA()
		return func() (bool, error) {
			results, err := query.Eval(ctx, rego.EvalInput(input))
			return results.Allowed(), err
		}
	}, err
}

func (r request) forOPA() object {
	return object{"user": r.caller.name, "groups": r.caller.groups, "queue": r.queue.path, "priority": r.priority}
}

// indexed is the floor: look-ups only, with inheritance copied into each queue,
// and a yes or no with no reason.
const indexed = `package bench

default allow := false

allow if {
	may_submit
	may_use_priority
}

may_submit if data.queues[input.queue].users[input.user]

may_submit if data.queues[input.queue].groups[input.groups[_]]

may_use_priority if input.priority <= data.queues[input.queue].everyone

may_use_priority if input.priority <= data.queues[input.queue].ranges[input.groups[_]]
`

func (c *cluster) indexedData() object {
	queues := object{}
	for _, q := range c.queues {
		row := object{
			"users": object{q.users[0]: true, q.users[1]: true}, "groups": object{q.team: true, q.department.leads: true}, "ranges": object{},
		}
		for _, r := range q.department.ranges {
			if r.group == "" {
				row["everyone"] = r.max
			} else {
				row["ranges"].(object)[r.group] = r.max
			}
		}
		queues[q.path] = row
	}
	return object{"queues": queues}
}

// newBareOPA has all that makes OPA fast: a store of AST values, input that is
// parsed beforehand, no metrics and no goroutine to watch the context.
func newBareOPA(ctx context.Context, c *cluster) (engine, error) {
	store := inmem.NewFromObjectWithOpts(c.indexedData(), inmem.OptReturnASTValuesOnRead(true))
	query, err := rego.New(rego.Query("data.bench.allow"), rego.Module("bench.rego", indexed), rego.Store(store)).PrepareForEval(ctx)
	return func(r request) func() (bool, error) {
		options := []rego.EvalOption{
			rego.EvalParsedInput(ast.MustInterfaceToValue(r.forOPA())), rego.EvalMetrics(metrics.NoOp()), rego.EvalExternalCancel(topdown.NewCancel()),
		}
		return func() (bool, error) {
			results, err := query.Eval(ctx, options...)
			return results.Allowed(), err
		}
	}, err
}
