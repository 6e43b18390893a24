package audit

import "github.com/yarn-authzd/authzd/entity"

// A Difference is a part of the outcome on which a host and authzd disagree.
type Difference string

// The differences. The first two exclude all others.
const (
	WouldDeny     Difference = "would-deny"
	WouldAllow    Difference = "would-allow"
	OtherQueue    Difference = "queue"
	OtherPriority Difference = "priority"
	OtherLifetime Difference = "lifetime"
)

// AllDifferences lists every difference.
func AllDifferences() []Difference {
	return []Difference{WouldDeny, WouldAllow, OtherQueue, OtherPriority, OtherLifetime}
}

// Outcome is what became of the request. In shadow mode the host decided that,
// and Verdict is only what authzd would have said.
func (r *Record) Outcome() entity.Verdict {
	if len(r.Differences) == 0 {
		return r.Verdict
	}
	return r.Differences[0].Outcome()
}

// Outcome is what a host did when it differed from authzd in this way.
func (d Difference) Outcome() entity.Verdict {
	if d == WouldAllow {
		return entity.Denied
	}
	return entity.Allowed
}

// NewHostEvent returns the BreakGlass or Applied record of what a host did. Its
// revision must be "" or one whose sources the log has.
func NewHostEvent(kind Kind, id string, request entity.Request, host entity.Decision) Record {
	record := NewDecision(request, host, 0)
	record.ID, record.Kind = id, kind
	return record
}

// NewShadow returns the record of what a host decided and authzd would have.
func NewShadow(id string, request entity.Request, host, ours entity.Decision) Record {
	record := NewDecision(request, ours, 0)
	record.ID, record.Kind = id, Shadow
	record.Host, record.Differences = &host, Differences(&host, &ours)
	return record
}

// Differences compares only what both sides state: a host that was asked for a
// bare ACL knows nothing of a priority.
func Differences(host, ours *entity.Decision) []Difference {
	switch {
	case host.Allowed && !ours.Allowed:
		return []Difference{WouldDeny}
	case !host.Allowed && ours.Allowed:
		return []Difference{WouldAllow}
	case !host.Allowed:
		return nil
	}
	var found []Difference
	if host.Queue != "" && ours.Queue != "" && host.Queue != ours.Queue {
		found = append(found, OtherQueue)
	}
	if differ(host.Priority, ours.Priority) {
		found = append(found, OtherPriority)
	}
	if differ(host.LifetimeSeconds, ours.LifetimeSeconds) {
		found = append(found, OtherLifetime)
	}
	return found
}

func differ[T comparable](a, b *T) bool {
	return a != nil && b != nil && *a != *b
}
