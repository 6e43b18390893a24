# METADATA
# title: Queue ACLs and denies
# description: |
#   A queue's row lists the queues whose rules it inherits, nearest first, and
#   each queue's rules are indexed by principal. So a check costs a few
#   look-ups, whatever the size of the policy.
#
#   A check has `ok`, a reason `code`, and the `rules` that decided it.
package authzd.access

import data.authzd.tables

# METADATA
# description: May the caller submit to the queue, or move an application into it?
to_submit := {"ok": false, "code": "explicitly_denied", "rules": rules} if {
	tables.queues[input.queue].denies

	# Or a deny on submitting could be dodged by moving.
	rules := _denies(input.queue, input.principals, {"submit", input.action})
} else := {"ok": true, "code": "queue_acl_granted", "rules": rules} if {
	rules := _in_force("submit", input.queue, input.principals)
} else := {"ok": true, "code": "queue_acl_granted", "rules": rules} if {
	rules := _in_force("administer", input.queue, input.principals)
} else := {"ok": false, "code": "queue_acl_denied", "rules": []}

# METADATA
# description: Is the caller in the one ACL that `input.access` names?
to_acl := {"ok": false, "code": "explicitly_denied", "rules": rules} if {
	action := {"submit": "submit", "administer": "kill"}[input.access]
	rules := _denies(input.queue, input.principals, {action})
} else := {"ok": true, "code": "queue_acl_granted", "rules": rules} if {
	rules := _in_force(input.access, input.queue, input.principals)
} else := {"ok": false, "code": "queue_acl_denied", "rules": []}

# METADATA
# description: May the caller run the cluster's administrative commands?
to_cluster := {"ok": false, "code": "explicitly_denied", "rules": rules} if {
	rules := _denies("root", input.principals, {"admin"})
} else := {"ok": true, "code": "admin_granted", "rules": rules} if {
	rules := _in_force("admins", "root", input.principals)
} else := {"ok": false, "code": "admin_denied", "rules": []}

# METADATA
# description: May the caller act on the running application?
to_application := {"ok": true, "code": "owner_granted", "rules": []} if {
	input.application.owned
	input.action in {"view", "kill"}
} else := {"ok": false, "code": "explicitly_denied", "rules": rules} if {
	rules := _denies(input.application.queue, input.application.principals, {input.action})
} else := {"ok": true, "code": "owner_granted", "rules": []} if {
	input.application.owned
} else := {"ok": true, "code": "admin_granted", "rules": rules} if {
	rules := _in_force("admins", "root", input.application.principals)
} else := {"ok": true, "code": "application_acl_granted", "rules": []} if {
	some principal in input.application.principals
	input.application.acl[principal]
} else := {"ok": true, "code": "queue_acl_granted", "rules": rules} if {
	input.application.gone == false
	rules := _in_force("administer", input.application.queue, input.application.principals)
} else := {"ok": false, "code": "application_denied", "rules": []}

# The rules of one table that hold for these principals in a queue just now.
# It is undefined where there are none.
_in_force(table, queue, principals) := rules if {
	rules := [rule |
		rule := tables[table][tables.queues[queue][table][_]][principals[_]][_]
		rule.from <= input.time
		input.time < rule.until
	]
	rules != []
}

_denies(queue, principals, actions) := rules if {
	rules := [rule |
		some rule in _in_force("denies", queue, principals)
		_names(rule.actions, actions)
		not _names(rule.except, principals)
	]
	rules != []
}

_names(index, keys) if {
	some key in keys
	index[key]
}
