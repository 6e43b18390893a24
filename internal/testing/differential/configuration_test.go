package differential

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	prefix = "yarn.scheduler.capacity."
	v2     = ".auto-queue-creation-v2."
)

// A generator makes up a configuration in Hadoop's own keys.
type generator struct {
	dice
	cast
	properties map[string]string
	creators   []string // the parents that create queues
}

func generate(seed, n uint64) *scenario {
	g := &generator{dice: newDice(seed, n), cast: cast{users: users, groups: groups}, properties: map[string]string{}}
	if !g.oneIn(8) {
		g.properties["yarn.cluster.max-application-priority"] = g.pick("5", "10", "10")
	}
	if !g.oneIn(8) {
		g.properties["yarn.admin.acl"] = g.acl()
	}
	g.parent("root", 0)
	if !g.oneIn(5) {
		g.set("root.acl_administer_queue", g.pick(" ", " ", g.acl()))
		g.set("root.acl_submit_applications", g.pick(" ", g.acl(), g.acl()))
	}
	g.lifetimes("root.")
	g.placement()
	return &scenario{Name: fmt.Sprintf("seed %d, configuration %d", seed, n), Properties: g.properties, Requests: g.requests(g.dice, 45)}
}

func (g *generator) set(key, value string) { g.properties[prefix+key] = value }

// parent gives a queue children. Weights need no sum, and suit every kind of parent.
func (g *generator) parent(path string, depth int) {
	names := g.some([]string{"a", "b", "dev", "ops", "etl", "ann", "staff"}, 2, 4-min(depth, 2))
	if depth == 0 && !g.oneIn(8) || g.oneIn(10) {
		names = append(names, "default")
	}
	g.set(path+".queues", strings.Join(names, g.pick(",", ",", ", ")))
	g.queues = append(g.queues, path)
	for _, name := range names {
		child := path + "." + name
		g.set(child+".capacity", "1w")
		g.access(child + ".")
		g.lifetimes(child + ".")
		switch roll := g.IntN(12); {
		case name == "default" || roll < 6 || depth == 2:
			g.priorities(child + ".")
			g.queues, g.leaves = append(g.queues, child), append(g.leaves, child)
			if g.oneIn(12) {
				g.set(child+".state", g.pick("STOPPED", "stopped", "RUNNING"))
			}
		case roll < 8:
			g.parent(child, depth+1)
			if g.oneIn(4) {
				g.secondGeneration(child)
			}
		case roll < 10:
			g.firstGeneration(child)
		default:
			g.secondGeneration(child)
		}
	}
}

func (g *generator) firstGeneration(path string) {
	g.set(path+".auto-create-child-queue.enabled", "true")
	g.set(path+".leaf-queue-template.capacity", "10")
	g.template(path + ".leaf-queue-template.")
	g.creators, g.queues = append(g.creators, path), append(g.queues, path, path+".ann")
}

func (g *generator) secondGeneration(path string) {
	g.set(path+v2+"enabled", "true")
	if g.oneIn(4) {
		g.set(path+v2+"maximum-queue-depth", g.pick("1", "3"))
	}
	for _, kind := range g.some([]string{"template.", "leaf-template.", "parent-template."}, 0, 2) {
		if key := path + g.pick("", "", ".*") + v2 + kind; kind == "leaf-template." {
			g.template(key)
		} else {
			g.access(key)
			g.lifetimes(key)
		}
	}
	g.creators, g.queues = append(g.creators, path), append(g.queues, path, path+".new", path+".new.er", path+".new.er.still")
}

func (g *generator) template(key string) {
	g.access(key)
	g.lifetimes(key)
	g.priorities(key)
}

func (g *generator) access(key string) {
	if !g.oneIn(3) {
		g.set(key+"acl_submit_applications", g.acl())
	}
	if g.oneIn(3) {
		g.set(key+"acl_administer_queue", g.acl())
	}
}

// acl is written in the ways that people write them, right or wrong.
func (d dice) acl() string {
	names := strings.Join(d.some(append(slices.Clone(users), "~hive"), 1, 3), d.pick(",", ",", ",", ", "))
	teams := strings.Join(d.some(groups, 1, 2), d.pick(",", ", "))
	return d.pick(names, names, names+" "+teams, names+" "+teams, " "+teams, " "+teams, teams, names+" ",
		d.pick("*", " ", " *", "* ", names+" *", names+",*", "  "+teams, "\n  "+names+"\n"))
}

// lifetimes keeps defaults below maximums, or few configurations would load.
func (g *generator) lifetimes(key string) {
	if g.oneIn(3) {
		g.set(key+"maximum-application-lifetime", g.pick("-1", "0", "3600", "7200", "36000", "36000"))
	}
	if g.oneIn(4) {
		g.set(key+"default-application-lifetime", g.pick("-1", "0", "600", "1800", "3600", g.pick("600", "600", "600", "5400")))
	}
}

func (g *generator) priorities(key string) {
	if g.oneIn(3) {
		g.set(key+"default-application-priority", strconv.Itoa(g.IntN(8)))
	}
	if !g.oneIn(3) {
		return
	}
	var list strings.Builder
	for range 1 + g.IntN(3) {
		who := "user=" + g.pick("*", strings.Join(g.some(users, 1, 3), ","), strings.Join(g.some(users, 1, 3), ","))
		if g.oneIn(2) {
			who += " group=" + strings.Join(g.some(groups, 1, 2), ",")
		}
		most := g.IntN(13)
		fmt.Fprintf(&list, "[%s max_priority=%d default_priority=%d]", who, most, g.IntN(most+1))
	}
	g.set(key+"acl_application_max_priority", list.String())
}
