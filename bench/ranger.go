package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// A ranger is Apache Ranger's engine, in a JVM that times its own rounds.
type ranger struct {
	process *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Reader
}

// rangerPolicies returns the cluster's queue ACLs as the cache of Ranger's plugin.
func (c *cluster) rangerPolicies() object {
	var all []object
	add := func(queue, access string, users []string, group string) {
		item := object{"accesses": []object{{"type": access, "isAllowed": true}}, "users": append([]string{}, users...), "groups": []string{group}}
		all = append(all, object{
			"id": len(all) + 1, "name": queue, "service": "yarn", "serviceType": "yarn", "isEnabled": true, "isAuditEnabled": false,
			"resources": object{"queue": object{"values": []string{queue}, "isRecursive": true}}, "policyItems": []object{item},
		})
	}
	for _, d := range c.departments {
		add(d.path, "admin-queue", nil, d.leads)
	}
	for _, q := range c.queues {
		if c.byPattern {
			add("root.*."+q.name, "submit-app", q.users, q.team)
		} else {
			add(q.path, "submit-app", q.users, q.team)
		}
	}
	return object{"serviceName": "yarn", "policyVersion": 1, "policies": all}
}

func (c *cluster) writeRanger(folder string) error {
	data, _ := json.Marshal(c.rangerPolicies()) // plain maps
	return os.WriteFile(filepath.Join(folder, "ranger-policies.json"), data, 0o600)
}

func startRanger(ctx context.Context, c *cluster, callers []*caller) (*ranger, error) {
	process := exec.CommandContext(ctx, "../yarn/ranger/run", "Benchmark")
	process.Stderr = os.Stderr
	input, err1 := process.StdinPipe()
	output, err2 := process.StdoutPipe()
	if err := errors.Join(err1, err2, process.Start()); err != nil {
		return nil, err
	}
	var described []object
	for _, u := range callers {
		described = append(described, object{"user": u.name, "groups": u.groups, "queue": ""})
	}
	setup := object{"policies": c.rangerPolicies(), "roles": object{"serviceName": "yarn", "rangerRoles": []object{}}, "callers": described}
	return &ranger{process, input, bufio.NewReader(output)}, json.NewEncoder(input).Encode(setup)
}

func (r *ranger) stop() {
	_ = r.input.Close() // it ends with its input
	_ = r.process.Wait()
}

// time returns the mean time of a check, and fails on a wrong verdict.
func (r *ranger) time(requests []request) (float64, error) {
	round := make([]object, len(requests))
	for i, each := range requests {
		round[i] = object{"user": each.caller.name, "caller": each.caller.number, "queue": each.queue.path}
	}
	if err := json.NewEncoder(r.input).Encode(round); err != nil {
		return 0, err
	}
	var took float64
	var verdicts string
	if _, err := fmt.Fscanln(r.output, &took, &verdicts); err != nil || len(verdicts) != len(requests) {
		return 0, errors.Join(errors.New("the JVM gave no whole answer"), err)
	}
	for i, each := range requests {
		if each.allowed() != (verdicts[i] == '1') {
			return 0, wrongVerdict(each)
		}
	}
	return took / float64(len(requests)), nil
}

// longestWarmUp cuts the warming up short where an engine takes long for each check.
const longestWarmUp = time.Minute

// besideRanger has both engines check queues for users whom neither has seen. The
// rounds that warm up the JVM also fill authzd's cache.
func (b *bench) besideRanger(ctx context.Context, c *cluster, groups int) (authzd, peer float64, _ error) {
	callers := c.population(groups)
	engine, err := newAuthzd(ctx, b.folders[c])
	if err != nil {
		return 0, 0, err
	}
	jvm, err := startRanger(ctx, c, callers)
	if err != nil {
		return 0, 0, err
	}
	defer jvm.stop()

	perRound, next := 10*b.size.perRound, c.newcomers(callers)
	var ours, theirs []float64
	for start, sent := time.Now(), 0; len(ours) < b.size.rounds; sent += perRound {
		round := next(perRound)
		for i := range round {
			round[i].queueOnly = true
		}
		our, err1 := timeCalls(engine, round, time.Hour)
		if c.byPattern { // Ranger takes milliseconds for each of these
			round = round[:b.size.perRound]
		}
		their, err2 := jvm.time(round)
		if err := errors.Join(err1, err2); err != nil {
			return 0, 0, err
		}
		if sent >= b.size.warmUp || time.Since(start) > longestWarmUp {
			ours, theirs = append(ours, our), append(theirs, their)
		}
	}
	return median(ours), median(theirs), nil
}
