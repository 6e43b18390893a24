# METADATA
# title: Queue ACLs and denies
# description: |
#   A queue's row names the ACLs that it inherits, nearest first, and each ACL
#   is indexed by principal. So a check costs a few look-ups, whatever the size
#   of the policy.
#
#   A check has `ok`, a reason `code`, and the `rules` that decided it.
package authzd.access

import data.authzd.tables

# METADATA
# description: May the caller submit to the queue, or move an application into it?
to_submit := {"ok": false, "code": "explicitly_denied", "rules": rules} if {
	# A move counts as a submission too, or a deny could be dodged by moving.
	rules := _denies(input.queue.denies, input.principals, {"submit", input.action})
} else := {"ok": true, "code": "queue_acl_granted", "rules": rules} if {
	# _in_force, written out: this is the commonest check, and a call is costly.
	acls := tables.acls
	rules := [rule |
		rule := acls[input.queue.submit_or_administer[_]][input.principals[_]][_]
		rule.from <= input.time
		input.time < rule.until
	]
	rules[0]
} else := {"ok": false, "code": "queue_acl_denied"}

# METADATA
# description: Is the caller in the one ACL that `input.access` names?
to_acl := {"ok": false, "code": "explicitly_denied", "rules": rules} if {
	action := {"submit": "submit", "administer": "kill"}[input.access]
	rules := _denies(input.queue.denies, input.principals, {action})
} else := {"ok": true, "code": "queue_acl_granted", "rules": rules} if {
	rules := _in_force(input.queue[input.access], input.principals)
} else := {"ok": false, "code": "queue_acl_denied"}

# METADATA
# description: May the caller run the cluster's administrative commands?
to_cluster := {"ok": false, "code": "explicitly_denied", "rules": rules} if {
	rules := _denies(input.queue.denies, input.principals, {"admin"})
} else := {"ok": true, "code": "admin_granted", "rules": rules} if {
	rules := _in_force(["admins root"], input.principals)
} else := {"ok": false, "code": "admin_denied"}

# METADATA
# description: May the caller act on the running application?
to_application := {"ok": true, "code": "owner_granted"} if {
	input.application.owned
	input.action in {"kill", "view"}
} else := {"ok": false, "code": "explicitly_denied", "rules": rules} if {
	rules := _denies(input.application.queue.denies, input.application.principals, {input.action})
} else := {"ok": true, "code": "owner_granted"} if {
	input.application.owned
} else := {"ok": true, "code": "admin_granted", "rules": rules} if {
	rules := _in_force(["admins root"], input.application.principals)
} else := {"ok": true, "code": "application_acl_granted"} if {
	_has_any(input.application.acl, input.application.principals)
} else := {"ok": true, "code": "queue_acl_granted", "rules": rules} if {
	input.application.gone == false
	rules := _in_force(input.application.queue.administer, input.application.principals)
} else := {"ok": false, "code": "application_denied"}

# The rules in the named ACLs that hold for these principals just now. It is
# undefined where there are none.
_in_force(names, principals) := rules if {
	acls := tables.acls # read once: a look-up in data costs more than one in a value
	rules := [rule |
		rule := acls[names[_]][principals[_]][_]
		rule.from <= input.time
		input.time < rule.until
	]
	rules[0]
}

_denies(names, principals, actions) := rules if {
	rules := [rule |
		some rule in _in_force(names, principals)
		_has_any(rule.actions, actions)
		not _has_any(rule.except, principals)
	]
	rules[0]
}

_has_any(index, keys) if {
	some key in keys
	index[key]
}
