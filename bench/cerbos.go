package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// startCerbos gives Cerbos a scoped resource policy for each queue and each
// department, with groups as roles. One call asks about the queue and the priority.
func (b *bench) startCerbos(ctx context.Context, c *cluster) (*server, error) {
	program, err1 := b.build(ctx, "cerbos", ".", "-modfile=cerbos.mod", "github.com/cerbos/cerbos/cmd/cerbos")
	folder, err2 := os.MkdirTemp(b.scratch, "cerbos")
	address, err3 := freeAddress()
	grpcAddress, err4 := freeAddress()
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return nil, err
	}
	if err := c.writeCerbos(folder); err != nil {
		return nil, err
	}
	s := &server{
		name: "Cerbos", address: address, route: "/api/check/resources",
		allows: func(answer []byte) bool { return bytes.Count(answer, []byte("EFFECT_ALLOW")) == 2 },
		body: func(r request) any {
			return object{
				"principal": object{"id": r.caller.name, "roles": r.caller.groups},
				"resources": []object{{
					"actions":  []string{"submit", "use-priority"},
					"resource": object{"kind": "queue", "id": r.queue.name, "scope": scope(r.queue.path), "attr": object{"priority": r.priority}},
				}},
			}
		},
	}
	return s, s.start(ctx, "/_cerbos/health", program, "server", "--log-level=error",
		"--set=server.httpListenAddr="+address, "--set=server.grpcListenAddr="+grpcAddress, "--set=telemetry.disabled=true",
		"--set=storage.driver=disk", "--set=storage.disk.directory="+folder, "--set=storage.disk.watchForChanges=false")
}

func scope(path string) string { return strings.TrimPrefix(path, "root.") }

func (c *cluster) writeCerbos(folder string) error {
	allow := func(action, role, condition string) object {
		if role == "" {
			role = "*"
		}
		rule := object{"actions": []string{action}, "roles": []string{role}, "effect": "EFFECT_ALLOW"}
		if condition != "" {
			rule["condition"] = object{"match": object{"expr": condition}}
		}
		return rule
	}
	scopes := map[string][]object{"": {}}
	for _, q := range c.queues {
		scopes[scope(q.path)] = []object{allow("submit", q.team, ""), allow("submit", "", fmt.Sprintf("P.id in [%q, %q]", q.users[0], q.users[1]))}
	}
	for _, d := range c.departments {
		rules := []object{allow("submit", d.leads, "")}
		for _, r := range d.ranges {
			rules = append(rules, allow("use-priority", r.group, fmt.Sprint("R.attr.priority <= ", r.max)))
		}
		scopes[scope(d.path)] = rules
	}
	for name, rules := range scopes {
		policy := object{"apiVersion": "api.cerbos.dev/v1", "resourcePolicy": object{"resource": "queue", "version": "default", "scope": name, "rules": rules}}
		content, _ := json.Marshal(policy) // plain maps
		if err := os.WriteFile(filepath.Join(folder, "queue-"+name+".json"), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
