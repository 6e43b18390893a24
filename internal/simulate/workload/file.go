package workload

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/yarn-authzd/authzd/internal/text"
)

func (p *parser) workload(root *yaml.Node) *Workload {
	if root == nil {
		return nil
	}
	p.start, p.lists = defaultStart, map[*yaml.Node][]string{}
	if !p.checkVersion(root) {
		return nil
	}
	f := p.fields(root, "a workload", "version", "start", "end", "users", "events")
	if word := p.word(f["start"], "start"); word != "" {
		if start, ok := parseStamp(word, time.UTC); ok && start.Year() >= 1971 && start.Year() <= 2150 {
			p.start = start
		} else {
			p.fault(f["start"], "start: %.40q is not a date from 1971 to 2150: write 2026-01-05 or 2026-01-05T06:00:00+01:00", word)
			return nil
		}
	}
	if f["users"] != nil {
		p.users = map[string][]string{}
		for user, groups := range p.fields(f["users"], "users") {
			p.users[user] = p.words(groups, "a user's groups")
		}
	}
	w := &Workload{Start: p.start, End: p.moment(f["end"], "end")}
	if events := f["events"]; events == nil || events.Kind != yaml.SequenceNode || len(events.Content) == 0 {
		p.fault(root, `a workload needs a list of events, such as "- {at: 09:00, submit: job, user: ann}"`)
		return nil
	}
	for _, entry := range f["events"].Content {
		if w.Events = p.appendEvents(w.Events, entry); len(w.Events) > maxEvents {
			p.fault(entry, "with this the workload has more than %d events", maxEvents)
			return nil
		}
	}
	slices.SortStableFunc(w.Events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	if len(p.errs) == 0 {
		p.checkOrder(w)
	}
	return w
}

// checkVersion comes first, since a newer format's keys would all be faults.
func (p *parser) checkVersion(root *yaml.Node) bool {
	f := p.fields(root, "a workload")
	if n := p.number(f["version"], "version"); n != nil && *n != version {
		p.fault(f["version"], "this authzd reads version %d of the workload format, not %.40s", version, f["version"].Value)
	}
	return len(p.errs) == 0
}

// appendEvents adds each occurrence of one entry, and stops just past maxEvents.
func (p *parser) appendEvents(events []Event, entry *yaml.Node) []Event {
	step, application, f := p.step(entry)
	if step == nil {
		return events
	}
	first := p.moment(f["at"], "at")
	every, until := p.span(f["every"], "every"), p.moment(f["until"], "until")
	switch {
	case f["at"] == nil:
		p.fault(entry, "an event needs at, its time")
	case (f["every"] == nil) != (f["until"] == nil):
		p.fault(entry, "every and until go together")
	case f["every"] == nil:
		return append(events, Event{Time: first, Application: application, Step: step})
	case first.IsZero() || until.IsZero() || every == 0: // already reported
	case !until.After(first):
		p.fault(f["until"], "until must be later than at; on the next day, 02:00 is 26:00")
	default:
		for t, n := first, 1; t.Before(until) && len(events) <= maxEvents; t, n = t.Add(every), n+1 {
			events = append(events, Event{Time: t, Application: application + "-" + strconv.Itoa(n), Step: step})
		}
	}
	return events
}

// checkOrder finds the events that could never take effect.
func (p *parser) checkOrder(w *Workload) {
	submitted := map[string]int{}
	for i, e := range slices.Backward(w.Events) {
		if e.Verb == Submit {
			submitted[e.Application] = i
		}
	}
	faulty := map[*Step]bool{}
	for i, e := range w.Events {
		first, known := submitted[e.Application]
		switch {
		case faulty[e.Step]:
		case !w.End.IsZero() && e.Time.After(w.End):
			p.errs.Add(e.At, "this happens at %s, after the end", e.Time.Format(time.RFC3339))
		case e.Verb == Submit && first != i:
			p.errs.Add(e.At, "%.64q is submitted on line %d already; each application needs its own word after submit", e.Application, w.Events[first].At.Line)
		case e.Verb != Reload && !known:
			p.errs.Add(e.At, "nothing submits %.64q%s", e.Application, suggest(p, e.Application, submitted))
		case e.Verb != Reload && first > i:
			p.errs.Add(e.At, "%.64q is submitted only later, on line %d", e.Application, w.Events[first].At.Line)
		default:
			continue
		}
		faulty[e.Step] = true
	}
}

// suggest passes over every name, so it does that only for the first faults.
func suggest[V any](p *parser, word string, names map[string]V) string {
	if len(p.errs) >= 5 {
		return ""
	}
	return text.DidYouMean(word, slices.Sorted(maps.Keys(names)))
}
