package differential

import (
	"fmt"
	"html"
	"maps"
	"slices"
	"strings"

	"github.com/yarn-authzd/authzd/entity"
)

const (
	coreSite      = "core-site.xml"
	yarnSite      = "yarn-site.xml"
	schedulerFile = "capacity-scheduler.xml"
	submitACL     = ".acl_submit_applications"
)

// A folder is a cluster's configuration, for a test of how files are loaded. It
// begins sound and small, and each variation changes one thing about it.
type folder struct {
	dice
	properties map[string]map[string]string // by file
	markup     map[string]string            // by file: what follows its properties
}

func (f *folder) setIn(file, key, value string) {
	if f.properties[file] == nil {
		f.properties[file] = map[string]string{}
	}
	f.properties[file][key] = value
}

func (f *folder) set(key, value string) { f.setIn(schedulerFile, prefix+key, value) }

func (f *folder) include(file, href, fallback string) {
	f.setIn(file, "unrelated", "x")
	f.markup[file] += fmt.Sprintf("<xi:include href=%q>%s</xi:include>\n", href, fallback)
}

func (f *folder) jsonRules(document string) {
	f.set("mapping-rule-format", "json")
	f.set("mapping-rule-json", document)
}

func (f *folder) anyTarget() string {
	start := f.pick("root.", "", "")
	return start + f.pick("default", "etl", "etl.daily", "daily", "dev", "etl.dev", "gone", "etl.gone", "default.x", "home", "home.x", "home.x.y",
		"flex", "flex.x", "flex.x.y", "flex.x.y.z", "etl.%user", "default.%user", "gone.%user", "home.%user", "home.x.%user", "flex.x.%user",
		"flex.x.y.%user", "dev.%user", "etl.user_%user", "flex.user_%user", "etl..daily", "etl.daily.")
}

var variations = []struct {
	name  string
	apply func(f *folder)
}{
	{"a variable", func(f *folder) {
		f.setIn(f.pick(coreSite, yarnSite, schedulerFile), "owner", f.pick("bob", "bob ops"))
		f.set("root.default"+submitACL, f.pick("${owner}", "cy,${owner}", "${missing},${owner}"))
	}},
	{"a variable in yarn-site.xml", func(f *folder) {
		f.setIn(f.pick(coreSite, yarnSite, schedulerFile), "admin", "bob")
		f.setIn(yarnSite, "yarn.admin.acl", "${admin}")
	}},
	{"the environment", func(f *folder) {
		f.setIn(coreSite, "owner", "cy")
		f.set("root.default"+submitACL, f.pick("${env.NO_SUCH:-bob}", "${env.NO_SUCH-bob}", "${env.NO_SUCH}", "${env.NO_SUCH:-${owner}}", "bob${env.NO_SUCH:-}"))
	}},
	{"a variable that loops", func(f *folder) {
		f.setIn(coreSite, "one", f.pick("${one}", "${two}"))
		f.setIn(coreSite, "two", "${one}")
		f.set("root.default"+submitACL, "bob,${one}")
	}},
	{"many variables", func(f *folder) {
		f.setIn(coreSite, "owner", "bob,")
		f.set("root.default"+submitACL, strings.Repeat("${owner}", 18+f.IntN(4)))
	}},
	{"an include", func(f *folder) {
		f.include(schedulerFile, "acls/all.xml", "")
		f.include("acls/all.xml", f.pick("acls/default.xml", "acls/default.xml", "default.xml"), f.pick("", "<xi:fallback/>"))
		f.setIn("acls/default.xml", prefix+"root.default"+submitACL, "bob")
	}},
	{"a site key in another file", func(f *folder) {
		file := f.pick(coreSite, schedulerFile)
		key, value, _ := strings.Cut(f.pick("yarn.admin.acl=bob", "yarn.cluster.max-application-priority=3"), "=")
		f.setIn(file, key, value)
		if f.oneIn(2) {
			delete(f.properties[yarnSite], key)
		}
	}},
	{"a scheduler's key in another file", func(f *folder) {
		f.setIn(f.pick(coreSite, yarnSite), prefix+f.pick("root.default", "root.etl")+submitACL, "bob")
	}},
	{"a final key", func(f *folder) {
		f.markup[f.pick(coreSite, yarnSite)] += `<property name="` + prefix + "root.default" + submitACL + `" value="bob" final="true"/>` + "\n"
	}},
	{"a template's capacity", func(f *folder) {
		f.set("legacy-queue-mode.enabled", f.pick("true", "false", "false"))
		f.set("root.home.leaf-queue-template.capacity", f.pick("1w", "2.5w", "[memory=2w,vcores=50%]", "[memory=10%,vcores=10%]", "ten", "101", "0", "10f"))
	}},
	{"a JSON rule", func(f *folder) {
		f.jsonRules(`{"rules": [{"type": "user", "matches": "bob", "policy": "custom", "customPlacement": "etl.daily"` +
			f.pick(`, "comment": "a # b"`, `, "Create": false`, `, "create": "true"`, `, "create": null`, `, "fallbackResult": null`, `, "fallbackResult": "Skip"`, `, "extra": {"a": [1]}`) + "}]}")
	}},
	{"a document of JSON rules", func(f *folder) {
		f.jsonRules(f.pick(`{}`, `{"rules": []}`, `{"version": 1, "rules": []}`, `{"Rules": [{"type": "user", "matches": "*", "policy": "reject"}]}`, `[]`, `{"rules": [{}]}`, " "))
	}},
	{"the format of rules", func(f *folder) { f.set("mapping-rule-format", f.pick("legacy", "legacy ", "JSON", "json")) }},
	{"a mapping's target", func(f *folder) { f.set("queue-mappings", "u:bob:"+f.anyTarget()) }},
	{"a mapping's target", func(f *folder) { f.set("queue-mappings", "g:ops:"+f.anyTarget()) }},
	{"a JSON rule's target", func(f *folder) {
		f.jsonRules(`{"rules": [{"type": "user", "matches": "bob", "policy": "custom", "customPlacement": "` + f.anyTarget() + `"}]}`)
	}},
	{"a mapping's form", func(f *folder) {
		f.set("queue-mappings", f.pick("u:bob", "x:bob:default", "u:bob:default,", "u:bob:default:x", "U:bob:default", "u::default", " u : bob : daily ", " "))
	}},
	{"states", func(f *folder) {
		f.set(f.pick("root", "root.etl", "root.etl")+".state", f.pick("STOPPED", "stopped", "RUNNING"))
		f.set("root.etl.daily.state", f.pick("RUNNING", "RUNNING", "STOPPED", "DRAINING", " STOPPED", "off"))
	}},
	{"a list of queues", func(f *folder) {
		f.set("root.etl.queues", f.pick("daily,dev,", "daily,,dev", "daily,dev,daily", " daily ,\n dev ", "daily dev", "daily,dev,a.b", "daily,dev,root"))
	}},
	{"a parent that creates queues", func(f *folder) {
		f.set(f.pick("root", "root.etl", "root.home", "root.flex")+f.pick(".auto-create-child-queue.enabled", v2+"enabled"), f.pick("true", "true", " TRUE ", "yes"))
	}},
	{"a reservable queue", func(f *folder) { f.set(f.pick("root.etl", "root.flex")+".reservable", "true") }},
	{"a number", func(f *folder) {
		f.set("root.default."+f.pick("maximum-application-lifetime", "default-application-priority"), f.pick(" 7 ", "0x7", "+7", "7.0", "7s", "-2", " "))
	}},
	{"the highest priority", func(f *folder) {
		f.setIn(yarnSite, "yarn.cluster.max-application-priority", f.pick(" 7 ", "0x7", "seven", "-1", "4294967296"))
	}},
	{"lifetimes", func(f *folder) {
		queue := f.pick("root", "root.etl", "root.default")
		f.set(queue+".maximum-application-lifetime", "3600")
		f.set(f.pick(queue, "root.etl.daily")+".default-application-lifetime", f.pick("600", "7200"))
	}},
	{"a priority ACL", func(f *folder) {
		f.set("root.default.acl_application_max_priority", f.pick("*", "[]", "[user=ann max_priority=x default_priority=1]",
			"[user=ann max_priority=4 default_priority=1] [user=* max_priority=2 default_priority=1]", "[user=ann max_priority=40 default_priority=20]"))
	}},
}

// generateFolder makes the nth configuration. Each variation takes its turn.
func generateFolder(seed, n uint64) *scenario {
	f := &folder{dice: newDice(seed, n), properties: map[string]map[string]string{}, markup: map[string]string{}}
	f.setIn(coreSite, "fs.defaultFS", "file:///")
	f.setIn(yarnSite, "yarn.admin.acl", "cy")
	f.setIn(yarnSite, "yarn.cluster.max-application-priority", "10")
	f.set("root.queues", "default,etl,lab,home,flex")
	f.set("root.etl.queues", "daily,dev")
	f.set("root.lab.queues", "dev")
	for _, queue := range []string{"default", "etl", "etl.daily", "etl.dev", "lab", "lab.dev", "home", "flex", "etl.root", "etl.a.b"} {
		f.set("root."+queue+".capacity", "1w")
	}
	f.set("root.home.auto-create-child-queue.enabled", "true")
	f.set("root.home.leaf-queue-template.capacity", "10")
	f.set("root.flex"+v2+"enabled", "true")
	f.set("root"+submitACL, "ann")
	f.set("root.acl_administer_queue", " ")
	f.set("root.etl"+submitACL, "cy")
	variation := variations[n%uint64(len(variations))]
	variation.apply(f)

	s := &scenario{Name: fmt.Sprintf("seed %d, folder %d: %s", seed, n, variation.name), Folder: map[string]string{}}
	for file, properties := range f.properties {
		s.Folder[file] = asXML(properties, f.markup[file])
	}
	for _, user := range []string{"ann", "bob", "cy"} {
		subject := entity.Subject{User: user, Groups: []string{"staff"}}
		s.Requests = append(s.Requests,
			entity.Request{Action: entity.Submit, Subject: subject, Queue: "default", Priority: new(5), Time: noon},
			entity.Request{Action: entity.Submit, Subject: subject, Queue: "root.etl.daily", Time: noon},
			entity.Request{Action: entity.Admin, Subject: subject, Time: noon})
	}
	return s
}

func asXML(properties map[string]string, markup string) string {
	var b strings.Builder
	b.WriteString(`<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + "\n")
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(&b, "<property><name>%s</name><value>%s</value></property>\n", key, html.EscapeString(properties[key]))
	}
	return b.String() + markup + "</configuration>\n"
}
