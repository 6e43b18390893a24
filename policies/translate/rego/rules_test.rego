package authzd.rules_test

import data.authzd.rules

_party := {"queue": {"conditional": true, "exceptions": ["exceptions a"]}, "principals": ["user:bob", "everyone"]}

_holds(terms, exceptions, request) if {
	acls := {
		"submit a": {"everyone": [object.union({"id": 1, "from": 10, "until": 1000000000}, terms)]},
		"exceptions a": exceptions,
	}
	rules.in_force(_party, ["submit a"]) with input as object.union({"time": 10}, request)
		with data.authzd.tables.acls as acls
}

test_a_rule_holds_from_its_start_and_not_at_its_end if {
	_holds({}, {}, {"time": 10})
	not _holds({}, {}, {"time": 9})
	not _holds({}, {}, {"time": 1000000000})
}

test_an_exception_lifts_only_its_own_rule if {
	not _holds({}, {"user:bob": [{"rule": 1}]}, {})
	_holds({}, {"user:bob": [{"rule": 2}]}, {})
}

test_a_service_must_be_the_named_one if {
	_holds({"through": {"hive": true}}, {}, {"service": "hive"})
	not _holds({"through": {"hive": true}}, {}, {})
}

test_a_missing_address_matches_only_what_refuses if {
	_holds({"addresses": ["192.0.2.0/24"]}, {}, {"address": "192.0.2.7"})
	not _holds({"addresses": ["192.0.2.0/24"]}, {}, {})
	_holds({"addresses": ["192.0.2.0/24"], "refuses": true}, {}, {})
	not _holds({"addresses": ["192.0.2.0/24"], "refuses": true}, {}, {"address": "198.51.100.1"})
}

test_saturday_night_runs_into_sunday if {
	# 3 January 1970 was a Saturday. The schedule is from 23:00 to 01:00.
	schedule := {"during": [{"zone": "UTC", "starts": [10020], "minutes": 120}]}
	hour := 3600000
	not _holds(schedule, {}, {"time": 70 * hour})
	_holds(schedule, {}, {"time": 72 * hour})
	not _holds(schedule, {}, {"time": 73 * hour})
}
