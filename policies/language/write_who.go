package language

import (
	"slices"
	"strings"
	"time"

	"github.com/yarn-authzd/authzd/policies/model"
)

// A writer writes one policy.
type writer struct {
	// teams has the first team of each name.
	teams map[string]*model.Team
}

func newWriter(policy *model.Policy) *writer {
	w := &writer{teams: map[string]*model.Team{}}
	for i, team := range slices.Backward(policy.Teams) {
		w.teams[team.Name] = &policy.Teams[i]
	}
	return w
}

func (w *writer) allTeams(teams []model.Team) value {
	var all block
	for i := range teams {
		team := &teams[i]
		if w.teams[team.Name] != team {
			continue
		}
		var m mapping
		m.add("description", textOrNil(team.Description))
		all = append(all, pair{string(plainOrQuoted(team.Name)), append(m, w.who(team.Who, team.Teams)...)})
	}
	if len(all) == 0 {
		return nil
	}
	return all
}

// who writes callers with their teams by name, in place of those teams' members.
func (w *writer) who(who model.Who, teams []string) mapping {
	rest := who
	var named list
	for _, name := range teams {
		if team := w.teams[name]; team != nil && without(team.Who, who).Nobody() {
			rest = without(rest, team.Who)
			named = append(named, plainOrQuoted(name))
		}
	}
	var m mapping
	if rest.Everyone {
		m.add("everyone", word("true"))
	}
	if rest.LeafOwner {
		m.add("leaf-owner", word("true"))
	}
	m.add("users", writeNames(rest.Users, userName))
	m.add("groups", writeNames(rest.Groups, groupName))
	m.add("teams", named.orNil())
	m.add("users-like", writeNames(rest.UsersLike, namePattern))
	m.add("groups-like", writeNames(rest.GroupsLike, namePattern))
	m.add("anyone-through", writeNames(rest.RealUsers, userName))
	return m
}

// without returns the callers that one set names and another does not.
func without(who, others model.Who) model.Who {
	minus := func(names, dropped []string) []string {
		set := make(map[string]bool, len(dropped))
		for _, name := range dropped {
			set[name] = true
		}
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return set[name] })
	}
	return model.Who{
		Everyone: who.Everyone && !others.Everyone, LeafOwner: who.LeafOwner && !others.LeafOwner,
		Users: minus(who.Users, others.Users), Groups: minus(who.Groups, others.Groups), RealUsers: minus(who.RealUsers, others.RealUsers),
		UsersLike: minus(who.UsersLike, others.UsersLike), GroupsLike: minus(who.GroupsLike, others.GroupsLike),
	}
}

func writeNames(names []string, check nameCheck) value {
	items := make(list, len(names))
	for i, name := range names {
		switch {
		case check(name, true) != "":
			items[i] = "!!str " + quoted(name)
		case strings.Contains(name, " "):
			items[i] = quoted(name)
		default:
			items[i] = plainOrQuoted(name)
		}
	}
	return items.orNil()
}

// rule writes whom a rule is for, then its own keys, and then its terms. It
// returns nil for a rule that names no caller and no team.
func (w *writer) rule(who model.Who, window model.Window, terms model.Terms, own mapping) mapping {
	m := w.who(who, terms.Teams)
	if len(m) == 0 {
		return nil
	}
	addConditions(&m, terms.Conditions)
	var exceptions, schedules list
	for _, e := range terms.Exceptions {
		if exception := w.who(e.Who, e.Teams); len(exception) > 0 {
			addConditions(&exception, e.Conditions)
			exceptions = append(exceptions, exception)
		}
	}
	m.add("except", exceptions.oneOrAll())
	m = append(m, own...)
	for _, s := range terms.During {
		days := plainOrQuoted(strings.Join(s.DayRanges(), ","))
		schedules = append(schedules, mapping{{"days", days}, {"hours", quoted(s.Hours())}, {"zone", plainOrQuoted(s.Zone.String())}})
	}
	m.add("during", schedules.oneOrAll())
	if !window.From.IsZero() {
		m.add("from", quoted(window.From.Format(time.RFC3339Nano)))
	}
	if !window.Until.IsZero() {
		m.add("until", quoted(window.Until.Format(time.RFC3339Nano)))
	}
	if terms.EndsWork {
		m.add("ends-work", word("true"))
	}
	m.add("reason", textOrNil(terms.Reason))
	return m
}

func addConditions(m *mapping, conditions model.Conditions) {
	m.add("through", writeNames(conditions.Through, userName))
	var networks list
	for _, network := range conditions.Addresses {
		networks = append(networks, quoted(network.String()))
	}
	m.add("addresses", networks.orNil())
}
