package lint

import (
	"fmt"
	"slices"
	"time"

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
		for q := range leaf.Lineage() {
			if written := q.DefaultLifetime; written.Set && !q.DefaultLifetimeImplied {
				if _, got := leaf.Lifetimes(); written.Value > 0 && (got.Value == 0 || got.Value > written.Value) {
					lost[q] = append(lost[q], leaf.Path)
				}
				break
			}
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
	check := func(q *model.Queue, what string, who model.Who, window model.Window, at model.Position) {
		if !window.Until.IsZero() && !window.Until.After(l.now) {
			l.report(LapsedRule, at, q.Path,
				fmt.Sprintf("the %s for %s lapsed at %s, and does nothing now", what, describe(who), window.Until.UTC().Format(time.RFC3339)),
				`remove it, or move "until" if it is still needed`)
		}
	}
	for _, grant := range l.policy.Admins {
		check(l.policy.Root, "grant", grant.Who, grant.Window, grant.At)
	}
	for _, q := range l.queues {
		for _, grant := range slices.Concat(q.Submit, q.Administer) {
			check(q, "grant", grant.Who, grant.Window, grant.At)
		}
		for _, deny := range q.Denies {
			check(q, "deny", deny.Who, deny.Window, deny.At)
		}
		if q.Priorities != nil {
			for _, entry := range q.Priorities.Entries {
				check(q, "priority entry", entry.Who, entry.Window, entry.At)
			}
		}
	}
}
