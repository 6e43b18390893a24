# METADATA
# title: A decision on a stock OPA
# description: |
#   opa eval --strict-builtin-errors -b policy.tar.gz -i request.json data.authzd.stock.decision
#
#   It gives authzd's access and priority for the queue that the request names.
#   Placement rules and lifetimes are the work of authzd's other providers.
package authzd.stock

import data.authzd.checks
import data.authzd.custom
import data.authzd.request
import data.authzd.tables

# METADATA
# entrypoint: true
default decision := {"allowed": false, "reasons": [{"code": "invalid_request"}]}

decision := {"allowed": false, "reasons": [{"code": request.refusal}]} if {
	request.refusal
} else := object.union_n([{"allowed": true, "reasons": _reasons}, _queue, _priority]) if {
	every check in _results {
		_passes(check)
	}
	_effects.deny == set()
} else := object.union({"allowed": false, "reasons": _reasons}, _queue)

_results := results if {
	resolved := request.resolved
	results := checks.needs[resolved.action] with input as resolved
}

_passes(check) if check.ok

_passes(check) if {
	check.code == "queue_acl_denied"
	object.get(input, "access", "submit") == "submit"
	_effects.allow_submit != set()
}

_queue := {"queue": request.target.path | request.target.path != ""}

_granted := {"priority": check.priority | some check in _results}

_priority := {"priority": min({n} | _effects.max_priority) | some n in _granted}

_reasons := array.concat(
	[{"code": check.code, "sources": {rule.source | some rule in check.rules}} | some check in _results],
	[{"code": "custom_denied", "message": message} | some message in _effects.deny],
)

# What the rules in package authzd.custom say, if there are any.
_effects := effects if {
	tables.custom
	resolved := _custom_input
	effects := {
		"deny": {message | some message in custom.deny},
		"allow_submit": {message | some message in custom.allow_submit},
		"max_priority": {n | some n in custom.max_priority},
	} with input as resolved
} else := {"deny": set(), "allow_submit": set(), "max_priority": set()} if not tables.custom

_custom_input := object.union_n([
	{"groups": [], "real_user": "", "remote_address": "", "access": "", "force": false},
	{"application": {"id": "", "name": "", "tags": [], "owner": "", "queue": "", "view_acl": "", "modify_acl": ""}},
	{"time": time.format(time.now_ns())},
	input,
	{"action": request.action, "queue": request.target.path},
	{"requested": object.union({"queue": ""}, object.filter(input, {"queue", "priority", "lifetime_seconds", "expires_at"}))},
	{"application": {"queue": request.home.path} | request.home},
	{"lifetime_seconds": _lifetime(tables.queues[request.target.key]) | request.action == "submit"},
	_granted,
])

_lifetime(queue) := min({input.lifetime_seconds, queue.max_lifetime} - {0}) if {
	input.lifetime_seconds > 0
} else := queue.default_lifetime
