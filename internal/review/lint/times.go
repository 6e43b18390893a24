package lint

import (
	"fmt"
	"time"

	"github.com/yarn-authzd/authzd/internal/engine/index"
	"github.com/yarn-authzd/authzd/internal/format/text"
	"github.com/yarn-authzd/authzd/policies/model"
)

// lostLifetimes reports a default that Hadoop drops on the way to a leaf.
func (l *linter) lostLifetimes() {
	lost := map[*model.Queue][]string{}
	for _, leaf := range l.queues {
		if !leaf.IsLeaf() {
			continue
		}
		scope := l.index.Inherited(leaf)
		_, got := scope.Lifetimes()
		q := scope.Nearest(func(q *model.Queue) bool { return q.DefaultLifetime.Set && !q.DefaultLifetimeImplied })
		if q != nil && q.DefaultLifetime.Value > 0 && (got.Value == 0 || got.Value > q.DefaultLifetime.Value) {
			lost[q] = append(lost[q], leaf.Path)
		}
	}
	for q, leaves := range lost {
		l.report(LostDefaultLifetime, q.DefaultLifetime.At, q.Path,
			fmt.Sprintf("the default lifetime of %s on %s does not reach %s, where applications run for longer: Hadoop hands a default down only through queues that have a maximum",
				text.FormatSeconds(q.DefaultLifetime.Value), q.Path, few(leaves)),
			"set maximum-application-lifetime on "+q.Path+", or the default on each leaf")
	}
}

func (l *linter) lapsedRules() {
	for _, rule := range l.index.Rules {
		if rule.Until.IsZero() || rule.Until.After(l.now) {
			continue
		}
		what := "grant"
		if rule.Refuses() || rule.Kind == index.Priorities {
			what = rule.Kind.Noun()
		}
		l.report(LapsedRule, rule.At, queueOf(rule),
			fmt.Sprintf("the %s for %s lapsed at %s, and does nothing now", what, describe(rule.Who), rule.Until.UTC().Format(time.RFC3339)),
			`remove it, or move "until" if it is still needed`)
	}
}

// queueOf returns the path of the queue on which a rule is written, or "" for one in a block.
func queueOf(rule *index.Rule) string {
	if rule.Set.Queue == nil {
		return ""
	}
	return rule.Set.Queue.Path
}
