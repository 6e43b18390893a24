package rangerdiff

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/yarn-authzd/authzd/entity"
)

type object = map[string]any

// A cluster is the plugin's two caches, and some callers' questions about queues.
type cluster struct {
	Policies object           `json:"policies"`
	Roles    object           `json:"roles"`
	Requests []entity.Request `json:"requests"`
}

// schedulerSettings are those of every cluster. YARN's own ACLs let temps submit
// under root.prod, and guests administer root.users.
var schedulerSettings = []string{
	"yarn.admin.acl=yarn", "root.acl_submit_applications= ", "root.acl_administer_queue= ",
	"root.queues=default,dept_a,dept_b,prod,users", "root.dept_a.queues=batch,adhoc", "root.prod.queues=etl,adhoc",
	"root.prod.acl_submit_applications= temps", "root.users.acl_administer_queue= guests",
	"root.users.auto-queue-creation-v2.enabled=true",
}

var (
	users  = []string{"ann", "bob", "cy", "j.doe"}
	groups = []string{"eng", "ops", "temps", "guests"}
	roles  = []string{"builders", "oncall", "all"}
	leaves = []string{
		"root.default", "root.dept_a.batch", "root.dept_a.adhoc", "root.dept_b", "root.prod.etl", "root.prod.adhoc",
		"root.users.ann", "root.users.bob", "root.users.ann_tmp", "root.users.j.doe", "root.users.cy.scratch",
	}
	patterns = []string{
		"*", "root", "root.*", "root.", "root.prod", "root.prod.", "root.prod.*", "root.prod.etl", "root.dept_*", "root.dept_?", "root.d*t", "root.*.adhoc",
		"*.adhoc", "*hoc", "r??t.default", "root.dept_a.b*", "default", "root.pro", "ROOT.PROD", "root.users", "root.*_*",
		"root.users.{USER}", "root.users.{USER}*", "root.users.{USER}_???", "root.*.{USER}", "root.users.{USER}.*",
	}
	addresses = []string{"192.0.2.7", "192.0.2.70", "192.0.21.1", "198.51.100.9", "2001:db8:0:0:0:0:0:1"}
)

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func some[T any](d dice, most int, from ...T) []T {
	chosen := []T{}
	for _, i := range d.Perm(len(from))[:d.IntN(most+1)] {
		chosen = append(chosen, from[i])
	}
	return chosen
}

func times[T any](n int, draw func() T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = draw()
	}
	return all
}

func randomCluster(seed int) cluster {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 0))}
	id := 0
	policies := func(n int, zone string) []object {
		return times(n, func() object {
			id++
			return d.policy(id, zone)
		})
	}
	cache := object{"serviceName": "cm_yarn", "policyVersion": 1, "policies": policies(1+d.IntN(6), "")}
	if d.oneIn(4) {
		resources := []object{{"queue": pick(d, []string{"root.prod"}, []string{"root.dept_*", "root.users.ann"})}}
		cache["securityZones"] = object{"finance": object{"zoneName": "finance", "resources": resources, "policies": policies(d.IntN(4), "finance")}}
	}
	if d.oneIn(8) {
		cache["serviceConfig"] = object{"ranger.plugin.super.users": "cy", "ranger.plugin.super.groups": pick(d, "ops", "root")}
	}
	return cluster{Policies: cache, Roles: d.roles(), Requests: times(60, d.request)}
}

func (d dice) roles() object {
	members := func(names ...string) []object {
		all := []object{}
		for _, name := range names {
			all = append(all, object{"name": name})
		}
		return all
	}
	var all []object
	for i, name := range roles {
		all = append(all, object{
			"name": name, "users": members(some(d, 1, users...)...),
			"groups": members(some(d, 1, "eng", "ops", "eng", "ops", "public")...), "roles": members(some(d, min(i, 1), roles[:i]...)...),
		})
	}
	return object{"serviceName": "cm_yarn", "roleVersion": 1, "rangerRoles": all}
}

func (d dice) policy(id int, zone string) object {
	resource := func() object {
		return object{"queue": object{"values": append(some(d, 1, patterns...), pick(d, patterns...)), "isRecursive": !d.oneIn(3), "isExcludes": d.oneIn(6)}}
	}
	items := func(oneIn int) []object {
		if !d.oneIn(oneIn) {
			return []object{}
		}
		return times(1+d.IntN(2), d.item)
	}
	p := object{
		"id": id, "service": "cm_yarn", "name": fmt.Sprint("policy ", id), "zoneName": zone, "resources": resource(),
		"isEnabled": !d.oneIn(12), "policyPriority": pick(d, 0, 0, 0, 1), "isDenyAllElse": d.oneIn(8),
		"policyItems": items(1), "allowExceptions": items(3), "denyPolicyItems": items(2), "denyExceptions": items(3),
	}
	if d.oneIn(10) {
		p["additionalResources"] = []object{resource()}
	}
	if d.oneIn(10) {
		p["conditions"] = d.conditions()
	}
	if d.oneIn(4) {
		p["validitySchedules"] = times(1+d.IntN(2), d.validity)
	}
	return p
}

func (d dice) item() object {
	switchedOff := pick(d, "submit-app", "admin-queue", "", "", "", "", "", "", "", "")
	access := func() object {
		name := pick(d, "submit-app", "submit-app", "submit-app", "admin-queue", "admin-queue", "_ALL", "_UPDATE", "_MANAGE", "_READ")
		return object{"type": name, "isAllowed": name != switchedOff}
	}
	it := object{
		"accesses": times(1+d.IntN(2), access), "users": some(d, 1, append(users, "ann", "bob", "{USER}", "{OWNER}", "b*")...),
		"groups": some(d, 1, append(groups, "eng", "public")...), "roles": some(d, 1, roles...),
	}
	if d.oneIn(5) {
		it["conditions"] = d.conditions()
	}
	return it
}

func (d dice) conditions() []object {
	return times(1+d.IntN(2), func() object {
		return object{"type": "ip-range", "values": some(d, 2, "192.0.2.*", "192.0.*.*", "192.0.2.7", "198.51.100.9", "2001:db8:*", "*")}
	})
}

func (d dice) validity() object {
	v := object{"timeZone": pick(d, "", "Europe/Berlin", "America/New_York", "GMT+5:30")}
	if d.oneIn(2) {
		v["startTime"] = pick(d, "2030/01/06 09:00:00", "2030/01/08 00:00:00")
	}
	if d.oneIn(2) {
		v["endTime"] = pick(d, "2030/01/07 17:00:00", "2030/01/10 00:00:00")
	}
	if d.oneIn(3) {
		schedule := object{
			"minute": pick(d, "0", "10,40"), "hour": pick(d, "9", "22", "6-8"), "dayOfWeek": pick(d, "2-6", "1,7", "*"),
			"dayOfMonth": pick(d, "", "", "*"), "month": "*", "year": "*",
		}
		interval := pick(d, object{"hours": 8}, object{"minutes": 25}, object{"days": 1, "hours": 1})
		if schedule["dayOfMonth"] == "*" {
			interval = object{"minutes": 25} // one that passes midnight is refused
		}
		v["recurrences"] = []object{{"schedule": schedule, "interval": interval}}
	}
	return v
}

func (d dice) request() entity.Request {
	// Times fall on the hour, where a validity schedule begins or ends, or between two minutes.
	moment := time.Date(2030, 1, 5, d.IntN(7*24), 0, 0, 0, time.UTC)
	if !d.oneIn(6) {
		moment = moment.Add(time.Duration(d.IntN(60))*time.Minute + 30*time.Second)
	}
	return entity.Request{
		Subject: entity.Subject{User: pick(d, users...), Groups: some(d, 2, groups...), RemoteAddress: pick(d, addresses...)},
		Queue:   pick(d, leaves...), Time: moment,
	}
}
