# METADATA
# title: Priority ACLs
# description: |
#   A queue's row names the nearest list. Every figure in the tables is already
#   cut to the cluster's maximum, and an entry with no minimum has the lowest
#   number that YARN knows.
#
#   A check has `ok`, a reason `code`, the `priority` granted, and the `rules`
#   that decided it: for a refusal, all the ranges that the caller has.
package authzd.priority

import data.authzd.tables

# METADATA
# description: Which priority does the caller get?
check := result if {
	queue := tables.queues[input.queue]
	entries := [entry |
		entry := tables.priorities[queue.priorities][input.principals[_]][_]
		entry.from <= input.time
		input.time < entry.until
	]
	result := _judge(object.get(input, "priority", null), entries, queue)
}

# No priority was asked for. Of the caller's entries, the one ranked highest
# gives the default.
_judge(null, entries, queue) := {"ok": true, "code": "priority_defaulted", "priority": n, "rules": [entry]} if {
	[_, entry] := max([[e.rank, e] | some e in entries])
	n := max([entry.min, min([entry.max, object.get(entry, "default", queue.default_priority)])])
} else := {"ok": false, "code": "priority_denied", "rules": []} if {
	queue.rejects
} else := {"ok": true, "code": "priority_defaulted", "priority": queue.default_priority, "rules": []}

_judge(asked, entries, queue) := _grant(min([asked, tables.max_priority]), entries, queue) if asked != null

_grant(wanted, entries, queue) := {"ok": true, "code": "priority_granted", "priority": wanted, "rules": holding} if {
	holding := [entry | some entry in entries; entry.min <= wanted; wanted <= entry.max]
	holding != []
} else := {"ok": true, "code": "priority_granted", "priority": wanted, "rules": []} if {
	not queue.priorities
} else := {"ok": false, "code": "priority_denied", "rules": entries} if {
	queue.rejects
} else := {"ok": true, "code": "priority_lowered", "priority": highest, "rules": [entry]} if {
	[highest, entry] := max([[e.max, e] | some e in entries; e.max < wanted])
} else := {"ok": true, "code": "priority_lowered", "priority": queue.default_priority, "rules": []} if {
	queue.default_priority < wanted
} else := {"ok": true, "code": "priority_granted", "priority": wanted, "rules": []}
