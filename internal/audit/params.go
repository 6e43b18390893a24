package audit

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/format/text"
)

// A Param is a field of a Filter as people give it, in a flag or in a URL.
type Param struct{ Name, Usage string }

// Params lists what ParseFilter reads.
func Params() []Param {
	return []Param{
		{"user", "the caller, or the service that acted for one"},
		{"group", "one of the caller's groups"},
		{"queue", "a queue's short name or path; a path takes in the queues below"},
		{"application", "an application's ID"},
		{"action", fmt.Sprintf("one of %v", entity.Actions())},
		{"verdict", "allowed (as asked), adjusted (allowed with less) or denied"},
		{"code", "the code of any of the decision's reasons"},
		{"kind", fmt.Sprintf("one of %v", Kinds())},
		{"differs", "only the shadow records in which authzd and the host disagree"},
		{"since", "from this time: 2026-01-05T09:00:00Z, a day in UTC as 2026-01-05, or an age such as 2h or 7d"},
		{"until", "before this time, written as for since"},
	}
}

// ParseFilter builds a valid filter from the value of each of Params, which is
// "" where none was given. Ages count back from now.
func ParseFilter(value func(name string) string, now time.Time) (f Filter, err error) {
	get := func(name string) string { return strings.TrimSpace(value(name)) }
	word := func(name string) string { return strings.ToLower(get(name)) }
	f = Filter{
		User: get("user"), Group: get("group"), Queue: get("queue"), Application: get("application"),
		Action: entity.Action(word("action")), Verdict: entity.Verdict(word("verdict")),
		Code: entity.Code(word("code")), Kind: Kind(word("kind")),
	}
	if differs := word("differs"); differs != "" {
		if f.Differs, err = strconv.ParseBool(differs); err != nil {
			return f, fmt.Errorf("differs is %.64q: want true or false", differs)
		}
	}
	if f.Since, err = parseTime(get("since"), now); err != nil {
		return f, fmt.Errorf("since: %w", err)
	}
	if f.Until, err = parseTime(get("until"), now); err != nil {
		return f, fmt.Errorf("until: %w", err)
	}
	return f, f.Validate()
}

func parseTime(s string, now time.Time) (time.Time, error) {
	if s == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02 15:04:05Z07:00", time.DateOnly} {
		if t, err := time.Parse(layout, s); err == nil {
			return t, nil
		}
	}
	if seconds, err := text.ParseSeconds(s); err == nil {
		return now.Add(-time.Duration(min(seconds, entity.MaxLifetimeSeconds)) * time.Second), nil
	}
	return time.Time{}, fmt.Errorf("%.64q is not a time with its zone (2026-01-05T09:00:00Z), a day (2026-01-05) or an age (2h, 7d)", s)
}
