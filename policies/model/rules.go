package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/entity"
)

// Who is a set of callers. Its zero value is nobody.
type Who struct {
	Everyone bool
	Users    []string
	Groups   []string
	// RealUsers matches every request that one of these services makes for a user.
	RealUsers []string
	// LeafOwner matches the user whom an auto-created leaf is named after.
	LeafOwner bool
	// UsersLike and GroupsLike are patterns, in which * stands for any text and
	// ? for one character.
	UsersLike, GroupsLike []string
}

// Nobody reports whether the set is empty.
func (w Who) Nobody() bool {
	return !w.Everyone && !w.LeafOwner && w.Size() == 0
}

// Size counts the names and the patterns in the set.
func (w Who) Size() int {
	return len(w.Users) + len(w.Groups) + len(w.RealUsers) + len(w.UsersLike) + len(w.GroupsLike)
}

// Add takes in the callers of another set. Call Compact after the last.
func (w *Who) Add(other Who) {
	w.Everyone = w.Everyone || other.Everyone
	w.LeafOwner = w.LeafOwner || other.LeafOwner
	w.Users = append(w.Users, other.Users...)
	w.Groups = append(w.Groups, other.Groups...)
	w.RealUsers = append(w.RealUsers, other.RealUsers...)
	w.UsersLike = append(w.UsersLike, other.UsersLike...)
	w.GroupsLike = append(w.GroupsLike, other.GroupsLike...)
}

// Compact drops each name that is repeated.
func (w *Who) Compact() {
	for _, names := range []*[]string{&w.Users, &w.Groups, &w.RealUsers, &w.UsersLike, &w.GroupsLike} {
		if len(*names) < 2 {
			continue
		}
		seen := make(map[string]bool, len(*names))
		*names = slices.DeleteFunc(*names, func(name string) bool {
			repeat := seen[name]
			seen[name] = true
			return repeat
		})
	}
}

// A Window is the time in which a rule holds: from From, up to but not
// including Until. A zero end is open.
type Window struct {
	From, Until time.Time
}

// Holds reports whether t lies in the window.
func (w Window) Holds(t time.Time) bool {
	return !t.Before(w.From) && (w.Until.IsZero() || t.Before(w.Until))
}

// A Grant is one entry of an ACL. An ACL that was set to nobody is one Grant
// to nobody, so that its line is kept. Hadoop's open defaults are grants to
// everyone with the zero Position.
type Grant struct {
	Who
	Window
	Terms
	At Position
}

// A Deny refuses actions on a queue and all below it, whatever is granted,
// except that owners may always view and kill their own applications.
type Deny struct {
	Who
	Window
	Terms
	// Except is an exception with no conditions. Terms may hold more.
	Except Who
	// ExceptTeams are the teams among Except, which has their members too.
	ExceptTeams []string
	// Actions is never empty and never holds entity.Access: a check of the
	// submit ACL is denied with Submit, and of the administer ACL with Kill.
	Actions []entity.Action
	Message string
	At      Position
}

// A Right is what a grant gives in a queue.
type Right string

// The rights.
const (
	SubmitRight     Right = "submit"
	AdministerRight Right = "administer"
	ViewRight       Right = "view"
)

// A Revoke takes rights away from callers whom a grant gives them. Unlike a
// Deny it leaves the caller's other rights alone, and a grant in a RuleBlock
// with Override wins over it. It is what Apache Ranger calls a deny.
type Revoke struct {
	Who
	Window
	Terms
	// Rights is never empty.
	Rights  []Right
	Message string
	At      Position
}

// A Quota limits how many unfinished applications its callers have in a queue
// and all below it.
type Quota struct {
	// Name is unique among the quotas of one queue.
	Name string
	Who
	Except Who
	// PerUser gives each caller a count of their own. Otherwise all share one.
	PerUser bool
	// FromPriority, if set, counts only applications at or above it.
	FromPriority Setting[int]
	Applications int
	Reason       string
	At           Position
}

// A PriorityList says who may use which priorities. The nearest list on the
// way to the root replaces the others whole.
type PriorityList struct {
	Entries []PriorityEntry
	// Hadoop marks a list from acl_application_max_priority. It rejects unless
	// told to fall back, and its default comes from the matching entry with
	// the lowest maximum (on a tie, the last), not the highest (the first).
	Hadoop bool
	At     Position
}

// A PriorityEntry grants a range of priorities. With no Min, the range starts
// at 0 and holds negative priorities too.
type PriorityEntry struct {
	Who
	Window
	Terms
	Min     Setting[int]
	Max     int
	Default Setting[int]
	At      Position
}

// CheckRange reports a range that is empty, or a default outside it.
func (e *PriorityEntry) CheckRange() error {
	switch {
	case e.Min.Set && e.Min.Value > e.Max:
		return fmt.Errorf("the lowest priority, %d, is above the highest, %d", e.Min.Value, e.Max)
	case e.Default.Set && (e.Default.Value > e.Max || e.Min.Set && e.Default.Value < e.Min.Value):
		return fmt.Errorf("the default priority, %d, is outside the range %d to %d", e.Default.Value, e.Min.Value, e.Max)
	default:
		return nil
	}
}

// OnExceed is what happens to a priority outside the caller's ranges.
type OnExceed string

// The choices of OnExceed.
const (
	FallBack OnExceed = "fallback"
	Reject   OnExceed = "reject"
)
