package authzd.access_test

import data.authzd.access

_grant(id, right, rank) := {"id": id, "from": 0, "until": 100, "right": right, "rank": rank}

_acls := {
	"submit root.a": {"group:eng": [_grant(1, "submit", 0)]},
	"submit override": {"user:cy": [_grant(2, "submit", 1)]},
	"administer root": {"group:ops": [_grant(3, "administer", 0)]},
	"revokes root.a": {"group:temps": [{"id": 4, "from": 0, "until": 100, "rights": {"submit": true}, "rank": 0}]},
	"denies root": {"user:mal": [{"id": 5, "from": 0, "until": 100, "actions": {"submit": true, "kill": true}}]},
}

_queue := {
	"administer": ["administer root"],
	"submit_or_administer": ["submit root.a", "submit override", "administer root"],
	"revokes": ["revokes root.a"],
	"denies": ["denies root"],
}

_submission(principals) := [check.code, [rule.id | some rule in check.rules]] if {
	request := {"action": "submit", "time": 1, "queue": _queue, "principals": principals}
	check := access.to_submit with input as request with data.authzd.tables.acls as _acls
}

test_a_grant_lets_the_caller_in if _submission(["group:eng"]) == ["queue_acl_granted", [1]]

test_nothing_is_allowed_by_default if _submission([]) == ["queue_acl_denied", []]

test_a_deny_wins_over_an_override if _submission(["user:cy", "user:mal"]) == ["explicitly_denied", [5]]

test_a_revoke_wins_over_a_grant if _submission(["group:eng", "group:temps"]) == ["explicitly_denied", [4]]

test_an_override_wins_over_a_revoke if _submission(["user:cy", "group:temps"]) == ["queue_acl_granted", [2]]

test_a_revoke_leaves_other_rights_alone if _submission(["group:ops", "group:temps"]) == ["queue_acl_granted", [3]]

_kill(facts) := check.code if {
	application := object.union({"queue": _queue, "acl": {}, "owned": false, "gone": false}, facts)
	check := access.to_application with input as {"action": "kill", "time": 1, "application": application}
		with data.authzd.tables.acls as _acls
}

test_an_owner_may_kill_despite_a_deny if _kill({"owned": true, "principals": ["user:mal"]}) == "owner_granted"

test_a_queue_that_is_gone_grants_nothing if {
	_kill({"principals": ["group:ops"]}) == "queue_acl_granted"
	_kill({"principals": ["group:ops"], "gone": true}) == "application_denied"
}
