package hadoop

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/yarn-authzd/authzd/policies/model"
)

// A jsonForms reads the JSON in which cluster managers keep Hadoop's settings.
type jsonForms struct {
	*reader
	file File
}

func (r *reader) readJSON(file File, content string) {
	tree, line, err := parseJSON(content)
	switch {
	case err != nil && strings.Contains(content, "{%"):
		r.errs.Add(model.Position{File: file.Name, Line: line}, unrendered, "Jinja")
	case err != nil:
		r.errs.Add(model.Position{File: file.Name, Line: line}, "%v", err)
	case !(jsonForms{r, file}).document(tree):
		r.errs.Add(model.Position{File: file.Name, Line: tree.line},
			"this JSON is not an Ambari blueprint or export, an EMR classification list, a Cloudera template or a ResourceManager's scheduler-conf")
	}
}

// document reports whether it knew the form.
func (f jsonForms) document(n *node) bool {
	if inner := n.get("blueprint", "Cluster"); inner != nil && inner.kind == '{' {
		n = inner
	}
	classified := func(item *node) bool { return item.get("Classification") != nil }
	switch configurations := n.get("configurations").list(); {
	case slices.ContainsFunc(n.list(), classified):
		f.emr(n.list())
	case slices.ContainsFunc(configurations, classified):
		f.emr(configurations)
	case n.get("services") != nil:
		f.cloudera(n.get("services").list())
	case n.get("items") != nil:
		f.ambariExport(n.get("items").list(), map[string]bool{})
	case configurations != nil:
		f.ambariBlueprint(configurations)
	case n.get("property") != nil:
		f.schedulerConf(n.get("property").list())
	case n.get("properties") != nil && n.get("properties").kind == '[':
		f.schedulerConf(n.get("properties").list())
	case n.get("properties") != nil, slices.ContainsFunc(n.members(), func(m *node) bool { return relevant(m.key) }):
		f.ambariType(n)
	default:
		return false
	}
	return true
}

func concernsUs(fileName string) bool {
	return fileName == "yarn-site" || fileName == "capacity-scheduler" || fileName == "priority-acls"
}

// set adds a value that a manager would render into XML, where "" sets nothing.
func (f jsonForms) set(key string, value *node) *property {
	p := &property{key: key, value: value.text, empty: value.text == "", dir: filepath.Dir(f.file.Path)}
	p.at = model.Position{File: f.file.Name, Line: value.line}
	if relevant(trim(key)) && (value.kind == '{' || value.kind == '[') {
		f.errs.Add(p.at, "the value of %s must be a string", key)
	}
	f.add(p)
	return p
}

func (f jsonForms) emr(classifications []*node) {
	for _, c := range classifications {
		if concernsUs(c.get("Classification").String()) {
			for _, member := range c.get("Properties", "ConfigurationProperties").members() {
				f.set(member.key, member)
			}
		}
	}
}

func (f jsonForms) ambariBlueprint(configurations []*node) {
	for _, configuration := range configurations {
		for _, typed := range configuration.members() {
			if concernsUs(typed.key) {
				f.ambariType(typed)
			}
		}
	}
}

func (f jsonForms) ambariExport(items []*node, seen map[string]bool) {
	for _, item := range items {
		f.ambariExport(item.get("configurations").list(), seen)
		name := item.get("type").String()
		if !concernsUs(name) {
			continue
		}
		if seen[name] {
			f.errs.Add(model.Position{File: f.file.Name, Line: item.line},
				"the export holds more than one version of %s; export only the current one", name)
		}
		seen[name] = true
		f.ambariType(item)
	}
}

// ambariType reads one file's settings, flat or under "properties".
func (f jsonForms) ambariType(n *node) {
	settings, final := n, map[string]bool{}
	if inner := n.get("properties"); inner != nil {
		settings = inner
	}
	for _, member := range n.get("properties_attributes").get("final").members() {
		final[member.key] = member.text == "true"
	}
	for _, member := range settings.members() {
		if member.key == "capacity-scheduler" { // the text box of Ambari's UI
			f.readLines(f.file, member.text, member.line)
		} else {
			f.set(member.key, member).final = final[member.key]
		}
	}
}

var clouderaKeys = map[string]string{"yarn_admin_acl": adminACLKey, "yarn_acl_enable": aclEnableKey}

func (f jsonForms) cloudera(services []*node) {
	for _, service := range services {
		if service.get("serviceType").String() != "YARN" {
			continue
		}
		configs := slices.Clone(service.get("serviceConfigs").list())
		for _, group := range service.get("roleConfigGroups").list() {
			if group.get("roleType").String() == "RESOURCEMANAGER" {
				configs = append(configs, group.get("configs").list()...)
			}
		}
		// A safety valve is appended to the rendered file, so it comes last.
		for _, config := range configs {
			if key, value := clouderaKeys[config.get("name").String()], config.get("value"); key != "" && value != nil {
				f.set(key, value)
			}
		}
		for _, name := range []string{
			"yarn_service_config_safety_valve", "resourcemanager_config_safety_valve", "resourcemanager_capacity_scheduler_configuration",
		} {
			for _, config := range configs {
				if value := config.get("value"); config.get("name").String() == name && trim(value.String()) != "" {
					f.readXML(f.file, value.text, value.line)
				}
			}
		}
	}
}

// schedulerConf reads what an RM reports to be in force, so "" is a value.
func (f jsonForms) schedulerConf(properties []*node) {
	for _, item := range properties {
		if value := item.get("value"); value != nil {
			f.set(item.get("name", "key").String(), value).empty = value.kind == 'n'
		}
	}
}
