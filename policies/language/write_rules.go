package language

import (
	"slices"
	"strings"
	"time"

	"github.com/yarn-authzd/authzd/policies/model"
)

func writeGrants(grants []model.Grant) value {
	var items list
	for _, grant := range grants {
		switch {
		case grant.Nobody():
		case grant.Everyone && grant.Window == model.Window{}:
			items = append(items, word("everyone"))
		default:
			items = append(items, withWindow(writeWho(grant.Who), grant.Window))
		}
	}
	switch len(items) {
	case 0:
		return nil // closed is the default
	case 1:
		return items[0]
	default:
		return items
	}
}

func writeWho(who model.Who) mapping {
	var m mapping
	if who.Everyone {
		m.add("everyone", word("true"))
	}
	if who.LeafOwner {
		m.add("leaf-owner", word("true"))
	}
	m.add("users", writeNames(who.Users, userName))
	m.add("groups", writeNames(who.Groups, groupName))
	m.add("anyone-through", writeNames(who.RealUsers, userName))
	return m
}

func writeNames(names []string, check nameCheck) value {
	if len(names) == 0 {
		return nil
	}
	items := make(list, len(names))
	for i, name := range names {
		switch {
		case check(name, true) != "":
			items[i] = "!!str " + quoted(name)
		case strings.Contains(name, " "):
			items[i] = quoted(name)
		default:
			items[i] = plainOrQuoted(name)
		}
	}
	return items
}

func withWindow(m mapping, window model.Window) mapping {
	if !window.From.IsZero() {
		m.add("from", quoted(window.From.Format(time.RFC3339Nano)))
	}
	if !window.Until.IsZero() {
		m.add("until", quoted(window.Until.Format(time.RFC3339Nano)))
	}
	return m
}

func writeDenies(q *model.Queue) value {
	var items list
	for _, deny := range q.Denies {
		if deny.Nobody() {
			continue
		}
		m := writeWho(deny.Who)
		m.add("except", writeWho(deny.Except).orNil())
		if !slices.Equal(deny.Actions, deniable(q)) {
			var actions list
			for _, action := range deny.Actions {
				actions = append(actions, word(action))
			}
			m.add("actions", actions)
		}
		if m = withWindow(m, deny.Window); deny.Message != "" {
			m.add("message", quoted(deny.Message))
		}
		items = append(items, m)
	}
	if len(items) == 0 {
		return nil
	}
	return items
}

func writePriorities(m *mapping, q *model.Queue) {
	onExceed := q.OnExceed
	if q.Priorities != nil {
		entries := list{}
		for _, entry := range q.Priorities.Entries {
			if !entry.Nobody() {
				entries = append(entries, writeEntry(entry))
			}
		}
		m.add("priorities", entries)
		if q.Priorities.Hadoop && (len(entries) > 1 || !q.IsLeaf()) {
			m.add("priority-style", word("hadoop"))
		}
		if q.Priorities.Hadoop && q.IsLeaf() { // say what the style only implies
			_, onExceed = q.PriorityRules()
			onExceed.Set = true
		}
	}
	if onExceed.Set {
		m.add("on-exceed", word(onExceed.Value))
	}
	if q.DefaultPriority.Value != 0 && q.IsLeaf() {
		m.add("default-priority", number(q.DefaultPriority.Value))
	}
}

func writeEntry(entry model.PriorityEntry) mapping {
	m := writeWho(entry.Who)
	if entry.Min.Set {
		m.add("min", number(entry.Min.Value))
	}
	m.add("max", number(entry.Max))
	if entry.Default.Set {
		m.add("default", number(entry.Default.Value))
	}
	return withWindow(m, entry.Window)
}
