package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/engine/index"
	"github.com/yarn-authzd/authzd/internal/format/text"
)

func (x *explainer) explainPriority(c *check, reason *entity.Reason) {
	switch c.code {
	case entity.QuotaLowered, entity.QuotaExceeded:
		reason.Message = x.quotaFull(c)
		return
	case entity.UsageStale:
		reason.Message = "the host's counts for quotas are not those that the policy in force needs; it must count again"
		return
	default:
	}
	list := x.scope.PriorityOwner()
	cited := len(c.rules) > 0
	if !cited && list != nil {
		reason.Source = list.Queue.Priorities.At.String()
	}
	if !c.ok {
		reason.Message = x.priorityDenied(c.rules)
		return
	}

	asked, granted, where := x.PriorityAtStake(), strconv.Itoa(c.priority.Value), " in "+x.scope.Path
	switch {
	case asked == nil && cited:
		reason.Message = x.User + " asked for no priority and gets " + granted + where + x.how(c.rules[0])
	case asked == nil:
		reason.Source = cmp.Or(x.scope.Own.Queue.DefaultPriority.At.String(), reason.Source)
		reason.Message = x.User + " asked for no priority and gets the queue's default, " + granted + "," + where
	case c.code == entity.PriorityLowered && cited:
		reason.Message = x.wanted(*asked) + " and may use up to " + granted + where
	case c.code == entity.PriorityLowered:
		reason.Message = x.wanted(*asked) + ", has no range at or below it" + where + ", and gets the queue's default, " + granted
	case *asked > c.priority.Value:
		highest, whose := x.scope.MaxPriority(), "the cluster's highest"
		if highest.From != nil {
			whose = "the highest in " + highest.From.Path
		}
		reason.Code, reason.Source = entity.PriorityCapped, highest.At.String()
		reason.Message = x.wanted(*asked) + ", and " + whose + " is " + granted
	case cited:
		reason.Message = x.User + " may use priority " + granted + where + x.how(c.rules[0])
	case list != nil:
		reason.Message = "priority " + granted + " is not above the queue's default" + where
	default:
		reason.Message = "no priority ACL limits priority " + granted + where
	}
}

func (x *explainer) wanted(priority int) string {
	if x.Action == entity.Move {
		return x.User + " is moving an application of priority " + strconv.Itoa(priority)
	}
	return x.User + " asked for priority " + strconv.Itoa(priority)
}

// priorityDenied takes the caller's own entries.
func (x *explainer) priorityDenied(entries []*index.Rule) string {
	const mostRangesNamed = 5
	asked := x.PriorityAtStake()
	var ranges []string
	for _, rule := range entries {
		if span := x.span(rule); len(ranges) < mostRangesNamed && !slices.Contains(ranges, span) {
			ranges = append(ranges, span)
		}
	}
	if asked != nil && len(ranges) > 0 {
		return x.wanted(*asked) + " and may use only " + text.List(ranges, "or") + " in " + x.scope.Path
	}

	var wouldWork []*index.Rule
	for rule := range x.scope.Rules(index.Priorities) {
		entry := rule.Entry
		if len(entry.Groups) > 0 && (asked == nil || *asked <= entry.Max && (!entry.Min.Set || *asked >= entry.Min.Value)) {
			wouldWork = append(wouldWork, rule)
		}
		if len(wouldWork) == mostGroupsNamed {
			break
		}
	}
	_, message := x.hint(x.User+" is in no entry of the priority ACL of "+x.scope.Path, slices.Values(wouldWork))
	return message
}

func (x *explainer) span(rule *index.Rule) string {
	lowest, highest := x.scope.Range(rule)
	if lowest < highest {
		return fmt.Sprintf("%d to %d", lowest, highest)
	}
	return strconv.Itoa(highest)
}

func (x *explainer) quotaFull(c *check) string {
	rule := c.rules[0]
	counted := "applications"
	if rule.Quota.PerUser {
		counted += " for each user"
	}
	if from := rule.Quota.FromPriority; from.Set {
		counted += fmt.Sprintf(" at priority %d or above", from.Value)
	}
	message := fmt.Sprintf("the quota %q of %s is ", rule.Quota.Name, rule.Set.Queue.Path)
	if x.Usage == nil {
		message += fmt.Sprintf("taken as full, since the host sent no usage: it allows %d %s", rule.Quota.Applications, counted)
	} else {
		used := x.Usage.Applications[rule.Counter(x.Owner().User).Name]
		message += fmt.Sprintf("full, with %d of %d %s", used, rule.Quota.Applications, counted)
	}
	if c.ok {
		return message + ", so this one gets priority " + strconv.Itoa(c.priority.Value)
	}
	return message + "; try again when one has ended"
}
