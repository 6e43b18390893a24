# METADATA
# title: Rules that end work
# description: |
#   Where only rules with `ends_work` give an application its queue or its
#   priority, it expires when the last of them does. A check has that moment in
#   `expires`, and authzd holds the lifetime to it.
package authzd.expiry

import data.authzd.access
import data.authzd.priority
import data.authzd.quota

# METADATA
# description: One check for each entity that only such rules admit.
checks := [check |
	some entity in ["QUEUE", "PRIORITY"]
	found := _admitting[lower(entity)]
	every rule in found {
		rule.ends_work
	}
	[until, _, last] := max([[rule.until, rule.id, rule] | some rule in found])
	check := {"entity": entity, "ok": true, "code": "lifetime_cut", "expires": until, "rules": [last]}
]

# An owner must not extend what they could not submit. So an update is judged by
# the rules that would admit the application now, or else those that once did.
_admitting := object.union(earlier, now) if {
	input.action == "update-lifetime"
	submission := object.union_n([
		object.filter(input, {"address", "service", "time"}),
		input.owner,
		{"action": "submit", "running": true, "priority": input.application.priority},
	])
	at_submission := object.union(submission, {"time": input.application.submitted_at})
	now := _rules with input as submission
	earlier := _rules with input as at_submission
} else := _rules

_rules["queue"] := access.to_submit.rules if {
	input.action != "update-priority"
	access.to_submit.ok
}

_rules["priority"] := found if {
	_needs_an_entry(_priority)
	found := priority.holding(_priority)
	found != []
}

_priority := input.priority if {
	input.running
} else := quota.checks[0].priority if {
	quota.checks != []
} else := priority.check.priority

_needs_an_entry(n) if n > input.queue.default_priority

_needs_an_entry(_) if input.queue.rejects
