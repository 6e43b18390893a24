package main

import (
	"fmt"
	"strings"

	"github.com/cedar-policy/cedar-go"
)

// newCedar has a permit for each queue and each department's leads, a forbid
// for each department's priorities, and every user and queue as an entity.
func newCedar(c *cluster, callers []*caller) (engine, error) {
	uid := func(kind, name string) cedar.EntityUID {
		return cedar.NewEntityUID(cedar.EntityType(kind), cedar.String(name))
	}
	entities := cedar.EntityMap{}
	add := func(id cedar.EntityUID, parents ...cedar.EntityUID) {
		entities[id] = cedar.Entity{UID: id, Parents: cedar.NewEntityUIDSet(parents...)}
	}
	for _, u := range callers {
		var groups []cedar.EntityUID
		for _, group := range u.groups {
			groups = append(groups, uid("Group", group))
		}
		add(uid("User", u.name), groups...)
	}

	var text strings.Builder
	for _, q := range c.queues {
		add(uid("Queue", q.path), uid("Queue", q.department.path))
		fmt.Fprintf(&text, "permit(principal, action, resource == Queue::%q) when { principal in [Group::%q, User::%q, User::%q] };\n",
			q.path, q.team, q.users[0], q.users[1])
	}
	for _, d := range c.departments {
		var ranges []string
		for _, r := range d.ranges {
			within := fmt.Sprint("context.priority <= ", r.max)
			if r.group != "" {
				within = fmt.Sprintf("(%s && principal in Group::%q)", within, r.group)
			}
			ranges = append(ranges, within)
		}
		fmt.Fprintf(&text, "permit(principal, action, resource in Queue::%q) when { principal in Group::%q };\n", d.path, d.leads)
		fmt.Fprintf(&text, "forbid(principal, action, resource in Queue::%q) unless { %s };\n", d.path, strings.Join(ranges, " || "))
	}
	set, err := cedar.NewPolicySetFromBytes("policy.cedar", []byte(text.String()))

	return func(r request) func() (bool, error) {
		asked := cedar.Request{
			Principal: uid("User", r.caller.name), Action: uid("Action", "submit"), Resource: uid("Queue", r.queue.path),
			Context: cedar.NewRecord(cedar.RecordMap{"priority": cedar.Long(r.priority)}),
		}
		return func() (bool, error) {
			decision, diagnostic := cedar.Authorize(set, entities, asked)
			if len(diagnostic.Errors) > 0 {
				return false, fmt.Errorf("%v", diagnostic.Errors)
			}
			return decision == cedar.Allow, nil
		}
	}, err
}
