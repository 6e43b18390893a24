package authz

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/format/text"
	"github.com/yarn-authzd/authzd/policies/model"
)

func (e *explainer) priority(result result) (entity.Code, model.Position, string) {
	queue := e.policy.Governing(e.target)
	list, _ := queue.PriorityRules()
	var at model.Position
	if e.rule != nil {
		at = e.rule.At
	} else if list != nil {
		at = list.At
	}
	if result.priority == nil {
		return result.code, at, e.priorityDenied(list)
	}

	asked, granted, where := e.PriorityAtStake(), strconv.Itoa(*result.priority), " in "+e.target.Path
	switch {
	case asked == nil && e.rule != nil:
		return result.code, at, e.User + " asked for no priority and gets " + granted + where + e.how()
	case asked == nil:
		return result.code, cmp.Or(queue.DefaultPriority.At, at), e.User + " asked for no priority and gets the queue's default, " + granted + "," + where
	case result.code == entity.PriorityLowered && e.rule != nil:
		return result.code, at, e.wanted(*asked) + " and may use up to " + granted + where
	case result.code == entity.PriorityLowered:
		return result.code, at, e.wanted(*asked) + ", has no range at or below it" + where + ", and gets the queue's default, " + granted
	case *asked > *result.priority:
		return entity.PriorityCapped, e.policy.MaxPriority.At, e.wanted(*asked) + ", and the cluster's highest is " + granted
	case e.rule != nil:
		return result.code, at, e.User + " may use priority " + granted + where + e.how()
	case list != nil:
		return result.code, at, "priority " + granted + " is not above the queue's default" + where
	default:
		return result.code, at, "no priority ACL limits priority " + granted + where
	}
}

func (e *explainer) wanted(priority int) string {
	if e.Action == entity.Move {
		return e.User + " is moving an application of priority " + strconv.Itoa(priority)
	}
	return e.User + " asked for priority " + strconv.Itoa(priority)
}

func (e *explainer) priorityDenied(list *model.PriorityList) string {
	asked := e.PriorityAtStake()
	var ranges []string
	for _, rule := range e.rules {
		if span := e.span(rule.Entry); len(ranges) < 5 && !slices.Contains(ranges, span) {
			ranges = append(ranges, span)
		}
	}
	if asked != nil && len(ranges) > 0 {
		return e.wanted(*asked) + " and may use only " + text.List(ranges, "or") + " in " + e.target.Path
	}

	var wouldWork []model.Grant
	for i := 0; i < len(list.Entries) && len(wouldWork) < mostGroupsNamed; i++ {
		entry := &list.Entries[i]
		if len(entry.Groups) > 0 && (asked == nil || *asked <= entry.Max && (!entry.Min.Set || *asked >= entry.Min.Value)) {
			wouldWork = append(wouldWork, model.Grant{Who: entry.Who, Window: entry.Window})
		}
	}
	_, message := e.hint(e.User+" is in no entry of the priority ACL of "+e.target.Path, wouldWork)
	return message
}

func (e *explainer) span(entry *model.PriorityEntry) string {
	highest := min(entry.Max, e.policy.MaxPriority.Value)
	if lowest := min(entry.Min.Value, highest); lowest < highest {
		return fmt.Sprintf("%d to %d", lowest, highest)
	}
	return strconv.Itoa(highest)
}
