package differential

import "strings"

func (g *generator) placement() {
	if g.oneIn(3) {
		g.set("queue-mappings-override.enable", "true")
	}
	switch g.IntN(5) {
	case 0:
	case 1, 2:
		g.mappings()
	default:
		g.jsonRules()
	}
}

func (g *generator) mappings() {
	var rules []string
	for range 1 + g.IntN(4) {
		who := g.pick("u:"+g.pick(users...), "u:"+g.pick(users...), "g:"+g.pick(groups...), "g:"+g.pick(groups...), "u:%user")
		rules = append(rules, who+":"+g.target())
	}
	g.set("queue-mappings", strings.Join(rules, g.pick(",", ", ", ",\n")))
	if g.oneIn(3) {
		g.properties["yarn.scheduler.queue-placement-rules.app-name"] = g.pick(g.pick(apps...), "%application") + ":" + g.target()
	}
}

func (g *generator) jsonRules() {
	var rules []map[string]any
	for range 1 + g.IntN(5) {
		rule := map[string]any{"type": "user", "matches": g.pick("*", "*", g.pick(users...))}
		switch g.IntN(4) {
		case 0:
			rule["type"], rule["matches"] = "group", g.pick(groups...)
		case 1:
			rule["type"], rule["matches"] = "application", g.pick(apps...)
		}
		rule["policy"] = g.pick("user", "user", "applicationName", "primaryGroup", "primaryGroupUser", "secondaryGroup",
			"secondaryGroupUser", "specified", "defaultQueue", "custom", "custom", "setDefaultQueue", g.pick("reject", "user"))
		switch rule["policy"] {
		case "custom":
			rule["customPlacement"] = g.target()
		case "setDefaultQueue":
			rule["value"] = g.leaf()
		case "specified", "defaultQueue", "reject":
		default:
			if !g.oneIn(5) {
				rule["parentQueue"] = g.creator()
			}
		}
		if !g.oneIn(3) {
			rule["fallbackResult"] = g.pick("skip", "skip", "placeDefault", "reject")
		}
		if g.oneIn(3) {
			rule["create"] = g.oneIn(2)
		}
		rules = append(rules, rule)
	}
	g.set("mapping-rule-format", "json")
	g.set("mapping-rule-json", string(show(map[string]any{"rules": rules})))
}

// target is mostly one that Hadoop will load, which rules out a missing queue.
func (g *generator) target() string {
	variable := g.pick("%user", "%user", "%primary_group", "%secondary_group", "%application")
	if len(g.creators) == 0 {
		return g.pick(g.leaf(), variable)
	}
	return g.pick(g.leaf(), variable, g.creator()+"."+variable, g.creator()+"."+variable,
		g.creator()+"."+g.pick("shared", "%primary_group.%user"))
}

func (g *generator) leaf() string {
	if len(g.leaves) == 0 {
		return "%user"
	}
	return g.abbreviate(g.pick(g.leaves...))
}

func (g *generator) creator() string {
	if len(g.creators) == 0 {
		return "root"
	}
	return g.abbreviate(g.pick(g.creators...))
}

// abbreviate may give a short name, if no other queue has it.
func (g *generator) abbreviate(path string) string {
	short := shortName(path)
	for _, other := range g.queues {
		if other != path && shortName(other) == short {
			return path
		}
	}
	return g.pick(path, short)
}

func shortName(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }
