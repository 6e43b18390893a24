# METADATA
# title: What each action needs
# description: |
#   authzd resolves a request's names, and then evaluates `needs` for its
#   action. The request is allowed if every check in that list is `ok`.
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

needs["submit"] := [access.to_submit, priority.check]

needs["access"] := [access.to_acl]

needs["admin"] := [access.to_cluster]

needs["view"] := [access.to_application]

needs["kill"] := [access.to_application]

needs["update-lifetime"] := [access.to_application]

needs["update-priority"] := [access.to_application, priority.check]

needs["move"] := [access.to_application, access.to_submit, priority.check]
