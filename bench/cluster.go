package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// A cluster is the one policy that every engine is given in its own words.
//
// Queues lie in departments. A queue takes work from its team and two named
// users, and from its department's leads. Each department has three priority
// ranges, and refuses beyond them, since no peer can fall back.
type cluster struct {
	name        string
	users       int
	departments []*department
	queues      []*queue
	// byPattern says that a pattern names each queue, in Ranger's policies for both engines.
	byPattern bool
}

type department struct {
	name, path string
	leads      string // a group
	ranges     []priorityRange
	queues     []*queue
}

// A priorityRange with no group is everyone's.
type priorityRange struct {
	group string
	max   int
}

type queue struct {
	name, path string
	team       string // a group
	users      []string
	department *department
}

const maxPriority = 9

func newCluster(name string, queues, users int) *cluster {
	c := &cluster{name: name, users: users}
	for i := range int(math.Sqrt(float64(queues))) {
		name := fmt.Sprint("dept", i)
		c.departments = append(c.departments, &department{
			name: name, path: "root." + name, leads: name + "-leads",
			ranges: []priorityRange{{name + "-on-call", maxPriority}, {name + "-staff", 7}, {"", 2}},
		})
	}
	for i := range queues {
		d, name := c.departments[i%len(c.departments)], fmt.Sprint("q", i)
		q := &queue{name: name, path: d.path + "." + name, team: fmt.Sprint("team", i), department: d}
		q.users = []string{userName((2*i + 7) % users), userName((2*i + 8) % users)}
		c.queues, d.queues = append(c.queues, q), append(d.queues, q)
	}
	return c
}

func userName(n int) string { return fmt.Sprint("user", n) }

func (c *cluster) String() string {
	if c.byPattern {
		return thousands(float64(len(c.queues))) + " queue patterns"
	}
	return thousands(float64(len(c.queues))) + " queues"
}

// writeHadoop writes the policy as capacity-scheduler.xml in a new folder. Its
// lifetimes are work that only authzd's daemon does.
func (c *cluster) writeHadoop(parent string) (folder string, err error) {
	var xml strings.Builder
	set := func(key string, value any) {
		fmt.Fprintf(&xml, "<property><name>%s</name><value>%v</value></property>\n", key, value)
	}
	const prefix = "yarn.scheduler.capacity."
	set("yarn.cluster.max-application-priority", maxPriority)
	set(prefix+"root.acl_submit_applications", " ")
	set(prefix+"root.acl_administer_queue", " ")
	set(prefix+"root.maximum-application-lifetime", 86400)
	set(prefix+"priority-acls.on-exceed", "reject")

	var departments []string
	for _, d := range c.departments {
		var queues, ranges []string
		for _, q := range d.queues {
			queues = append(queues, q.name)
			if !c.byPattern {
				set(prefix+q.path+".acl_submit_applications", strings.Join(q.users, ",")+" "+q.team)
			}
		}
		for _, r := range d.ranges {
			who := "user=*"
			if r.group != "" {
				who = "group=" + r.group
			}
			ranges = append(ranges, fmt.Sprintf("[%s max-priority=%d]", who, r.max))
		}
		departments = append(departments, d.name)
		set(prefix+d.path+".queues", strings.Join(queues, ","))
		set(prefix+d.path+".acl_submit_applications", " "+d.leads)
		set(prefix+d.path+".acl_administer_queue", " "+d.leads)
		set(prefix+d.path+".priority-acls", strings.Join(ranges, ""))
	}
	set(prefix+"root.queues", strings.Join(departments, ","))

	if folder, err = os.MkdirTemp(parent, c.name); err != nil {
		return "", err
	}
	if c.byPattern {
		if err := c.writeRanger(folder); err != nil {
			return "", err
		}
	}
	return folder, os.WriteFile(filepath.Join(folder, "capacity-scheduler.xml"), []byte("<configuration>\n"+xml.String()+"</configuration>\n"), 0o600)
}

// appendComment changes the policy in a folder, and nothing that it says.
func appendComment(folder string, n int) error {
	file, err := os.OpenFile(filepath.Join(folder, "capacity-scheduler.xml"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = fmt.Fprintf(file, "<!-- %d -->\n", n)
	return err
}
