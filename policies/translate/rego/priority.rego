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
check := {"ok": true, "code": "priority_granted", "priority": wanted, "rules": holding} if {
	# One of the caller's ranges holds what they asked for.
	wanted := min([input.priority, input.queue.max_priority])
	list := tables.acls[input.queue.priorities]
	holding := [entry |
		entry := list[input.principals[_]][_]
		wanted <= entry.max
		entry.min <= wanted
		entry.from <= input.time
		input.time < entry.until
	]
	holding[0]
} else := {"ok": true, "code": "priority_defaulted", "priority": n, "rules": [entry]} if {
	# They asked for none, and their entry that ranks highest gives the default.
	not input.priority
	[_, entry] := max([[e.rank, e] | some e in _entries])
	n := max([entry.min, min([entry.max, object.get(entry, "default", input.queue.default_priority)])])
} else := {"ok": false, "code": "priority_denied", "rules": _entries} if {
	input.queue.rejects
} else := {"ok": true, "code": "priority_defaulted", "priority": input.queue.default_priority} if {
	not input.priority
} else := _fall_back(min([input.priority, input.queue.max_priority]))

# To the top of the nearest range below, or else to the queue's default. It
# never raises a priority, and where no list applies it lowers none.
_fall_back(wanted) := {"ok": true, "code": "priority_lowered", "priority": n, "rules": [entry]} if {
	[n, entry] := max([[e.max, e] | some e in _entries; e.max < wanted])
} else := {"ok": true, "code": "priority_lowered", "priority": input.queue.default_priority} if {
	input.queue.priorities
	input.queue.default_priority < wanted
} else := {"ok": true, "code": "priority_granted", "priority": wanted}

# The caller's entries in the list, just now.
_entries := [entry |
	list := tables.acls[input.queue.priorities]
	entry := list[input.principals[_]][_]
	entry.from <= input.time
	input.time < entry.until
]
