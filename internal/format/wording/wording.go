// Package wording puts the parts of a decision into words, alike for a policy's
// tests and for the commands that explain, compare or simulate decisions.
package wording

import (
	"slices"
	"strconv"
	"strings"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/format/text"
)

// Cite ends words with their source, "file:line", if they have one.
func Cite(words, source string) string {
	if source == "" {
		return words
	}
	return words + " (" + source + ")"
}

// Lifetime writes seconds, of which 0 is unlimited.
func Lifetime(seconds int64) string {
	if seconds == 0 {
		return "unlimited"
	}
	return text.FormatSeconds(seconds)
}

// A Topic is one thing that a decision settles.
type Topic int

// The topics.
const (
	OnAccess Topic = iota
	OnQueue
	OnPriority
	OnLifetime
)

// Outcome returns what a decision says on a topic, and the last of its reasons
// that bears on that. Where it says nothing, it is only allowed or refused.
func Outcome(d *entity.Decision, topic Topic) (words string, why entity.Reason) {
	words = "allowed"
	switch {
	case topic == OnQueue && d.Queue != "":
		words = d.Queue
	case !d.Allowed:
		return "refused", last(d, func(entity.Reason) bool { return true })
	case topic == OnPriority && d.Priority != nil:
		words = strconv.Itoa(*d.Priority)
	case topic == OnLifetime && d.LifetimeSeconds != nil:
		words = Lifetime(*d.LifetimeSeconds)
	}
	return words, last(d, func(r entity.Reason) bool { return bears(r, topic) })
}

func last(d *entity.Decision, fits func(entity.Reason) bool) entity.Reason {
	for _, r := range slices.Backward(d.Reasons) {
		if fits(r) {
			return r
		}
	}
	return entity.Reason{}
}

var codes = map[Topic][]entity.Code{
	OnAccess:   {entity.QueueACLGranted, entity.AdminGranted, entity.OwnerGranted, entity.ApplicationACLGranted, entity.CustomGranted},
	OnQueue:    {entity.Placed},
	OnPriority: {entity.PriorityGranted, entity.PriorityDefaulted, entity.PriorityCapped, entity.PriorityLowered},
	OnLifetime: {entity.LifetimeDefaulted, entity.LifetimeCut},
}

func bears(r entity.Reason, topic Topic) bool {
	switch {
	case r.Code != entity.CustomCapped:
		return slices.Contains(codes[topic], r.Code)
	case strings.Contains(r.Message, "lowers priority"): // both kinds of cap have one code
		return topic == OnPriority
	default:
		return topic == OnLifetime
	}
}
