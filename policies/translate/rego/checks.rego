# METADATA
# title: What each action needs
# description: |
#   authzd resolves a request's names, and then evaluates `results`. The
#   request is allowed if every check in it is `ok`.
#
#   The input here is the resolved request, which request.rego builds for a
#   stock OPA:
#     action, access  as in the request
#     time            milliseconds since 1970
#     priority        the priority at stake, where there is one
#     queue           a row of tables.queues: the queue to use, or for an
#                     action on an application, its queue or its target
#     principals      all that the caller is there, such as "group:analysts"
#     application     its own queue and principals, the principals in its
#                     `acl`, and whether it is `owned` or its queue is `gone`
package authzd.checks

import data.authzd.access
import data.authzd.priority

results := [access.to_submit, priority.check] if input.action == "submit"

results := [access.to_acl] if input.action == "access"

results := [access.to_cluster] if input.action == "admin"

results := [access.to_application] if input.action == "view"

results := [access.to_application] if input.action == "kill"

results := [access.to_application] if input.action == "update-lifetime"

results := [access.to_application, priority.check] if input.action == "update-priority"

results := [access.to_application, access.to_submit, priority.check] if input.action == "move"
