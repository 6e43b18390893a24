package lint

import (
	"fmt"

	"github.com/yarn-authzd/authzd/policies/model"
)

// unsetCeilings reports a delegated subtree in which no ceiling bounds the team,
// neither its own delegation's nor that of one above it.
func (l *linter) unsetCeilings() {
	for _, q := range l.policy.Delegated() {
		var hasPriority, hasLifetime bool
		for at := range q.Lineage() {
			if d := at.Delegation; d != nil {
				hasPriority = hasPriority || d.MaxPriority.Set
				hasLifetime = hasLifetime || d.MaxLifetime.Set
			}
		}
		if highest := l.policy.MaxPriority.Value; !hasPriority && highest > 0 {
			l.reportCeiling(q, "max-priority", fmt.Sprintf("every priority up to the cluster's highest, %d", highest))
		}
		if !hasLifetime {
			l.reportCeiling(q, "max-lifetime", "any lifetime")
		}
	}
}

func (l *linter) reportCeiling(q *model.Queue, key, granted string) {
	l.report(UnsetCeiling, q.Delegation.At, q.Path,
		fmt.Sprintf("no %s bounds %s, so the files in %s may grant %s", key, q.Path, q.Delegation.Folder, granted),
		"set "+key+` under "delegate"; a limit on a queue above is only a default, which the team may replace`)
}
