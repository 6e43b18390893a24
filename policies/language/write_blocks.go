package language

import (
	"github.com/yarn-authzd/authzd/policies/model"
)

func (w *writer) blocks(blocks []model.RuleBlock) value {
	var items list
	for i := range blocks {
		b := &blocks[i]
		var rules, m mapping
		w.addAccess(&rules, b, queueActions)
		if len(rules) == 0 {
			rules.add("submit", word("nobody")) // so that the name and the description survive
		}
		m.add("name", textOrNil(b.Name))
		m.add("description", textOrNil(b.Description))
		m.add("queues", writeNames(b.Queues, queuePattern))
		m.add("except-queues", writeNames(b.ExceptQueues, queuePattern))
		m.add("within", writeNames(b.Within, queuePattern))
		m.add("outside", writeNames(b.Outside, queuePattern))
		if b.Exact {
			m.add("inherit", word("false"))
		}
		if b.Override {
			m.add("override", word("true"))
		}
		items = append(items, block(append(m, rules...)))
	}
	return items.orNil()
}

func (w *writer) addAccess(m *mapping, rules *model.RuleBlock, deniable actionList) {
	m.add("submit", w.grants(rules.Submit))
	m.add("administer", w.grants(rules.Administer))
	m.add("view", w.grants(rules.View))
	m.add("revoke", w.revokes(rules.Revokes))
	m.add("deny", w.denies(rules.Denies, deniable))
}

func textOrNil(s string) value {
	if s == "" {
		return nil
	}
	return prose(s)
}
