package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

type caller struct {
	name   string
	number int // its place among the callers
	groups []string
	homes  []*queue // those of the caller's two teams
}

// A request is a submission, or with queueOnly a check of the queue's ACL.
type request struct {
	caller    *caller
	queue     *queue
	priority  int
	queueOnly bool
}

// allowed is the verdict that every engine must give before it is timed.
func (r request) allowed() bool {
	in := func(group string) bool { return group == "" || slices.Contains(r.caller.groups, group) }
	d := r.queue.department
	inRange := func(allowed priorityRange) bool { return in(allowed.group) && r.priority <= allowed.max }
	return (in(r.queue.team) || in(d.leads) || slices.Contains(r.queue.users, r.caller.name)) && (r.queueOnly || slices.ContainsFunc(d.ranges, inRange))
}

// population returns the cluster's users, with so many groups each.
func (c *cluster) population(groups int) []*caller {
	if groups > 100 {
		return c.callers(2500, groups) // the peers hold every membership in memory
	}
	return c.callers(c.users, groups)
}

// callers returns users who are each in two teams, in their departments' staff,
// and in as many groups that the policy doesn't name as make up the number.
func (c *cluster) callers(users, groups int) []*caller {
	random := rand.New(rand.NewPCG(1, uint64(groups)))
	others := make([]string, 1000)
	for i := range others {
		others[i] = fmt.Sprint("directory-", i)
	}
	callers := make([]*caller, users)
	for i := range callers {
		u := &caller{name: userName(i), number: i}
		for range 2 {
			home := c.queues[random.IntN(len(c.queues))]
			u.homes, u.groups = append(u.homes, home), append(u.groups, home.team, home.department.ranges[1].group)
		}
		switch d := u.homes[0].department; random.IntN(20) {
		case 0:
			u.groups = append(u.groups, d.leads)
		case 1:
			u.groups = append(u.groups, d.ranges[0].group)
		}
		slices.Sort(u.groups)
		u.groups = slices.Compact(u.groups)
		first := random.IntN(len(others) - groups)
		u.groups = append(u.groups, others[first:first+groups-len(u.groups)]...)
		random.Shuffle(groups, func(i, j int) { u.groups[i], u.groups[j] = u.groups[j], u.groups[i] })
		callers[i] = u
	}
	return callers
}

// draw returns a request. Most are for one of the caller's own queues.
func (c *cluster) draw(random *rand.Rand, callers []*caller) request {
	u := callers[random.IntN(len(callers))]
	r := request{caller: u, queue: u.homes[random.IntN(2)], priority: random.IntN(maxPriority + 1)}
	if random.IntN(10) == 0 {
		r.queue = c.queues[random.IntN(len(c.queues))]
	}
	return r
}

// distinct returns requests of which no two are alike.
func (c *cluster) distinct(callers []*caller, n int) []request {
	random := rand.New(rand.NewPCG(2, uint64(n)))
	requests, seen := make([]request, 0, n), make(map[request]bool, n)
	for len(requests) < n {
		if r := c.draw(random, callers); !seen[r] {
			seen[r], requests = true, append(requests, r)
		}
	}
	return requests
}

// newcomers returns a source of requests, each from a user who has made no other
// and who has the groups of one of the callers.
func (c *cluster) newcomers(callers []*caller) func(n int) []request {
	random, made := rand.New(rand.NewPCG(4, 0)), 0
	return func(n int) []request {
		requests := make([]request, n)
		for i := range requests {
			requests[i] = c.draw(random, callers)
			newcomer := *requests[i].caller
			newcomer.name = fmt.Sprint("newcomer", made)
			requests[i].caller = &newcomer
			made++
		}
		return requests
	}
}

// skewed returns n requests drawn from some by Zipf's law, as a few busy users
// and pipelines make most of a cluster's.
func skewed(from []request, n int) []request {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(3, uint64(n))), 1.1, 1, uint64(len(from)-1))
	requests := make([]request, n)
	for i := range requests {
		requests[i] = from[zipf.Uint64()]
	}
	return requests
}
