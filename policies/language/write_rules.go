package language

import (
	"slices"

	"github.com/yarn-authzd/authzd/policies/model"
)

func (w *writer) grants(grants []model.Grant) value {
	var items list
	for _, grant := range grants {
		// Side by side, services and other callers would read as "and".
		parts := []model.Who{grant.Who}
		if len(grant.Teams) == 0 {
			services := model.Who{RealUsers: grant.RealUsers}
			parts = []model.Who{without(grant.Who, services), services}
		}
		for _, who := range parts {
			switch m := w.rule(who, grant.Window, grant.Terms, nil); {
			case m == nil:
			case len(m) == 1 && m[0].key == "everyone":
				items = append(items, word("everyone"))
			default:
				items = append(items, m)
			}
		}
	}
	return items.oneOrAll() // with none, the queue is closed, which is the default
}

func (w *writer) denies(denies []model.Deny, deniable actionList) value {
	var items list
	for _, deny := range denies {
		var own mapping
		if !slices.Equal(deny.Actions, deniable) {
			own.add("actions", words(deny.Actions))
		}
		terms := deny.Terms
		terms.Exceptions = append(slices.Clip(terms.Exceptions), model.Exception{Who: deny.Except, Teams: deny.ExceptTeams})
		if m := w.rule(deny.Who, deny.Window, terms, own); m != nil {
			items = append(items, withMessage(m, deny.Message))
		}
	}
	return items.orNil()
}

func (w *writer) revokes(revokes []model.Revoke) value {
	var items list
	for _, revoke := range revokes {
		if m := w.rule(revoke.Who, revoke.Window, revoke.Terms, mapping{{"rights", words(revoke.Rights)}}); m != nil {
			items = append(items, withMessage(m, revoke.Message))
		}
	}
	return items.orNil()
}

func withMessage(m mapping, message string) mapping {
	if message != "" {
		m.add("message", quoted(message))
	}
	return m
}

func words[S ~string](values []S) list {
	items := make(list, len(values))
	for i, v := range values {
		items[i] = word(v)
	}
	return items
}

func (w *writer) quotas(quotas []model.Quota) value {
	var items list
	for _, quota := range quotas {
		who := w.who(quota.Who, nil)
		if len(who) == 0 {
			continue
		}
		m := append(mapping{{"name", plainOrQuoted(quota.Name)}}, who...)
		m.add("except", w.who(quota.Except, nil).orNil())
		if quota.PerUser {
			m.add("per", word("user"))
		}
		if quota.FromPriority.Set {
			m.add("from-priority", number(quota.FromPriority.Value))
		}
		m.add("applications", number(quota.Applications))
		m.add("reason", textOrNil(quota.Reason))
		items = append(items, m)
	}
	return items.orNil()
}

func (w *writer) priorities(m *mapping, q *model.Queue) {
	onExceed := q.OnExceed
	if q.Priorities != nil {
		entries := list{}
		for _, entry := range q.Priorities.Entries {
			if written := w.entry(entry); written != nil {
				entries = append(entries, written)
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

func (w *writer) entry(entry model.PriorityEntry) mapping {
	var m mapping
	if entry.Min.Set {
		m.add("min", number(entry.Min.Value))
	}
	m.add("max", number(entry.Max))
	if entry.Default.Set {
		m.add("default", number(entry.Default.Value))
	}
	return w.rule(entry.Who, entry.Window, entry.Terms, m)
}
