package authz

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/format/text"
	"github.com/yarn-authzd/authzd/policies/model"
	"github.com/yarn-authzd/authzd/policies/translate"
)

// An explainer puts one of OPA's results into words. Its messages reach the
// caller, so they name groups that would work, and never another user.
type explainer struct {
	*entity.Request
	policy *model.Policy
	target model.Target
	// rules are those that decided, and rule is the first of them.
	rules []*translate.Rule
	rule  *translate.Rule
}

func (a *ConfiguredAuthorizer) explain(r *entity.Request, target model.Target, result result) check {
	e := explainer{Request: r, policy: a.policy, target: target}
	for _, id := range result.rules {
		e.rules = append(e.rules, &a.tables.Rules[id])
	}
	var at model.Position
	if len(e.rules) > 0 {
		e.rule, at = e.rules[0], e.rules[0].At
	}

	var message string
	code := result.code
	switch code {
	case entity.QueueACLGranted:
		message = e.granted()
	case entity.QueueACLDenied:
		at, message = e.queueDenied()
	case entity.ExplicitlyDenied:
		message = e.denied()
	case entity.AdminGranted:
		message = e.User + " is a cluster admin" + e.how()
	case entity.AdminDenied:
		at, message = e.hint(e.User+" is not a cluster admin", e.policy.Admins)
	case entity.OwnerGranted:
		message = e.User + " owns the application"
	case entity.ApplicationACLGranted:
		message = e.User + " is in the application's " + e.aclName()
	case entity.ApplicationDenied:
		at, message = e.applicationDenied()
	default:
		code, at, message = e.priority(result)
	}
	return check{ok: result.ok, priority: result.priority, reason: entity.Reason{Code: code, Source: at.String(), Message: message}}
}

func (e *explainer) granted() string {
	verb := " may submit to "
	if e.rule.Kind == translate.Administer {
		verb = " may administer "
	}
	where := e.rule.Queue.Path
	switch {
	case e.rule.Queue == e.target.Queue:
		where = e.target.Path
	case !e.rule.Queue.IsLeaf():
		where += " and all below it"
	}
	return e.User + verb + where + e.how()
}

// how says what in the rule matches the caller.
func (e *explainer) how() string {
	var how string
	switch who := e.rule.Who; {
	case who.Everyone && e.rule.At.File == "":
		how = ", like everyone, since the ACL is not set"
	case who.Everyone:
		how = ", like everyone"
	case who.LeafOwner && e.target.NamedAfter(e.User):
		how = ", as the queue's owner"
	default:
		if group := e.rule.FirstGroup(e.Groups); group != "" {
			how = ", as a member of " + group
		} else if e.RealUser != "" && slices.Contains(who.RealUsers, e.RealUser) {
			how = ", through " + e.RealUser
		}
	}
	return how + until(e.rule.Window)
}

func until(window model.Window) string {
	if window.Until.IsZero() {
		return ""
	}
	return ", until " + window.Until.UTC().Format(time.RFC3339)
}

func (e *explainer) denied() string {
	action := string(e.Action)
	if e.Action == entity.Access {
		action = string(e.Access)
	}
	message := fmt.Sprintf("a rule on %s denies %s to %s%s", e.rule.Queue.Path, action, e.User, until(e.rule.Window))
	if e.rule.Deny.Message != "" {
		message += ": " + e.rule.Deny.Message
	}
	if groups := e.rule.Deny.Except.Groups; len(groups) > 0 {
		message += "; members of " + text.List(groups[:min(len(groups), mostGroupsNamed)], "and") + " are excepted"
	}
	return message
}

func (e *explainer) queueDenied() (model.Position, string) {
	var submit [][]model.Grant
	for q := range e.target.Queue.Lineage() {
		submit = append(submit, q.Submit)
	}
	switch e.Access {
	case entity.SubmitAccess:
		return e.hint(e.User+" is not in the submit ACL of "+e.target.Path, submit...)
	case entity.AdministerAccess:
		return e.hint(e.User+" is not in the administer ACL of "+e.target.Path, administerACLs(e.target.Queue)...)
	default:
		// Nobody should be told to join the admins where joining the users would do.
		if !slices.ContainsFunc(submit, func(acl []model.Grant) bool { return slices.ContainsFunc(acl, hasGroups) }) {
			submit = append(submit, administerACLs(e.target.Queue)...)
		}
		return e.hint(e.User+" may not submit to "+e.target.Path, submit...)
	}
}

func hasGroups(grant model.Grant) bool { return len(grant.Groups) > 0 }

func (e *explainer) applicationDenied() (model.Position, string) {
	message := fmt.Sprintf("%s is not the application's owner, in its %s or a cluster admin", e.User, e.aclName())
	home, err := e.policy.Resolve(e.Application.Queue)
	if err != nil {
		return model.Position{}, message + ", and its queue no longer exists"
	}
	return e.hint(message+", and may not administer "+home.Path, administerACLs(home.Queue)...)
}

func (e *explainer) aclName() string {
	if e.Action == entity.View {
		return "view ACL"
	}
	return "modify ACL"
}

func administerACLs(queue *model.Queue) (acls [][]model.Grant) {
	for q := range queue.Lineage() {
		acls = append(acls, q.Administer)
	}
	return acls
}

const mostGroupsNamed = 3

// hint ends a refusal with what would work, and points to the nearest grant in force.
func (e *explainer) hint(message string, acls ...[]model.Grant) (at model.Position, _ string) {
	var groups []string
	for _, acl := range acls {
		for i := 0; i < len(acl) && len(groups) < mostGroupsNamed; i++ {
			grant := &acl[i]
			if !grant.Holds(e.Time) {
				continue
			}
			at = cmp.Or(at, grant.At)
			for _, group := range grant.Groups[:min(len(grant.Groups), mostGroupsNamed)] {
				if len(groups) < mostGroupsNamed && !slices.Contains(groups, group) {
					groups = append(groups, group)
				}
			}
		}
	}
	if len(groups) == 0 {
		return at, message + "; ask to be added to the ACL"
	}
	return at, message + "; a member of " + text.List(groups, "or") + " would be allowed"
}
