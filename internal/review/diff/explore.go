package diff

import (
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/internal/review/callers"
	"github.com/yarn-authzd/authzd/policies/model"
)

// A delta is how one aspect differs for one caller in one place.
type delta struct {
	aspect        Aspect
	direction     Direction
	before, after string
}

// covers reports whether a line for this delta tells of the other too. Two
// placements with no queue in common say nothing of each other.
func (d delta) covers(other delta) bool {
	return d.aspect == other.aspect && d.direction == other.direction &&
		(d.aspect != Placement || d.before == other.before || d.after == other.after)
}

// A sighting is a delta with whom it concerns, and when.
type sighting struct {
	delta
	who      callers.Caller
	everyone bool
	model.Window
}

// A search is for the most general callers who fare differently.
type search struct {
	named []callers.Principal
	// sites tell which principals are alike.
	sites []callers.Site
	// size is the most principals that it can take to show a difference.
	size int
	// rules are those whose times matter.
	rules   []*callers.Rule
	compare func(who callers.Caller, at time.Time) []delta
}

// explore searches each period in which the same rules hold, and joins what
// lasts from one into the next.
func (d *differ) explore(s search) (all []sighting, complete bool) {
	type key struct {
		delta
		who string
	}
	s.named, complete = callers.Distinct(s.named), true
	periods := d.periods(s.rules)
	if len(periods) == 1 {
		return s.at(d.now)
	}
	latest := map[key]int{}
	for _, period := range periods {
		seen, whole := s.at(d.startOf(period.From))
		complete = complete && whole
		for _, one := range seen {
			k := key{one.delta, one.who.String()}
			if i, known := latest[k]; known && all[i].Until.Equal(period.From) {
				all[i].Until = period.Until
			} else {
				one.Window, latest[k] = period, len(all)
				all = append(all, one)
			}
		}
	}
	return all, complete
}

func (d *differ) startOf(from time.Time) time.Time {
	if from.IsZero() {
		return d.now
	}
	return from
}

func (d *differ) periods(rules []*callers.Rule) []model.Window {
	const lastYear = 2200 // of a valid request
	var edges []time.Time
	for _, rule := range rules {
		for _, edge := range []time.Time{rule.From, rule.Until} {
			if edge.After(d.now) && edge.Year() <= lastYear {
				edges = append(edges, edge.UTC())
			}
		}
	}
	slices.SortFunc(edges, time.Time.Compare)
	periods := []model.Window{{}}
	for _, edge := range slices.CompactFunc(edges, time.Time.Equal) {
		periods[len(periods)-1].Until = edge
		periods = append(periods, model.Window{From: edge})
	}
	return periods
}

// at leaves out a principal who fares just as anyone else does, and a
// combination of which some part changes in the same way.
func (s *search) at(moment time.Time) (found []sighting, complete bool) {
	var classes callers.Classes
	if s.size > 1 {
		classes = callers.Classify(s.named, s.sites...)
	}
	var general []sighting
	common := s.compare(nil, moment)
	for _, change := range common {
		found = append(found, sighting{delta: change})
	}
	general = append(general, found...)
	for _, p := range s.named {
		who := callers.Caller{p}
		for _, change := range s.compare(who, moment) {
			if slices.Contains(common, change) {
				continue
			}
			if found = append(found, sighting{delta: change, who: who}); classes.IsFirst(p) {
				general = append(general, found[len(found)-1])
			}
		}
	}
	expanded := true
	complete = classes.Combine(s.size, func(who callers.Caller) {
		for _, change := range s.compare(who, moment) {
			if slices.ContainsFunc(general, func(g sighting) bool { return g.covers(change) && who.Includes(g.who) }) {
				continue
			}
			general = append(general, sighting{delta: change, who: who})
			alike, whole := classes.Expand(who)
			expanded = expanded && whole
			for _, each := range alike {
				found = append(found, sighting{delta: change, who: each})
			}
		}
	})
	return found, complete && expanded
}

// pathFor returns the queue that a caller asks for, and whether they can be here.
func (p pair) pathFor(who callers.Caller) (string, bool) {
	path, before := p[0].PathFor(who)
	_, after := p[1].PathFor(who)
	return path, before && after
}

func (p pair) named(tables ...callers.Table) []callers.Principal {
	return append(p[0].Named(tables...), p[1].Named(tables...)...)
}

func (p pair) rules(tables ...callers.Table) []*callers.Rule {
	return append(p[0].Rules(tables...), p[1].Rules(tables...)...)
}
