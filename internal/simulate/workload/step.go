package workload

import (
	"cmp"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/yarn-authzd/authzd/entity"
)

// keysOf has the keys that each verb takes, beside itself and "at".
var keysOf = map[Verb][]string{
	Submit: {"user", "groups", "real_user", "queue", "priority", "lifetime", "runs", "name", "tags", "every", "until"},
	Finish: {},
	Kill:   {"user", "groups", "real_user"},
	Update: {"user", "groups", "real_user", "priority", "lifetime"},
	Move:   {"user", "groups", "real_user", "queue", "force"},
	Reload: {},
}

var (
	verbs   = []string{string(Submit), string(Finish), string(Kill), string(Update), string(Move), string(Reload)}
	allKeys = slices.Concat(verbs, keysOf[Submit], []string{"at", "force"})
)

// step reads all of an entry but its times. It returns nil if it has no one verb.
func (p *parser) step(entry *yaml.Node) (_ *Step, application string, f map[string]*yaml.Node) {
	faults := len(p.errs)
	f = p.fields(entry, "an event", allKeys...)
	found := slices.DeleteFunc(slices.Clone(verbs), func(verb string) bool { return f[verb] == nil })
	if len(found) != 1 {
		if len(p.errs) == faults {
			p.fault(entry, "an event needs exactly one of submit, finish, kill, update, move and reload")
		}
		return nil, "", nil
	}
	verb := found[0]
	for key, value := range f {
		if key != verb && key != "at" && !slices.Contains(keysOf[Verb(verb)], key) {
			p.fault(value, "%s has no meaning for %s", key, verb)
		}
	}
	s := &Step{
		Verb:     Verb(verb),
		At:       p.at(entry),
		Caller:   p.caller(entry, f),
		Queue:    p.word(f["queue"], "queue"),
		Priority: p.number(f["priority"], "priority"),
		Lifetime: p.span(f["lifetime"], "lifetime"),
		Runs:     p.span(f["runs"], "runs"),
		Tags:     p.words(f["tags"], "tags"),
		Force:    p.flag(f["force"], "force"),
	}
	if s.Verb == Reload {
		s.Paths = p.words(f[verb], verb)
	} else {
		application = p.word(f[verb], verb)
	}
	s.Name = cmp.Or(p.word(f["name"], "name"), application)
	if len(p.errs) == faults {
		p.checkStep(s, application)
	}
	return s, application, f
}

func (p *parser) caller(entry *yaml.Node, f map[string]*yaml.Node) entity.Subject {
	caller := entity.Subject{User: p.word(f["user"], "user"), RealUser: p.word(f["real_user"], "real_user")}
	groups, listed := p.users[caller.User]
	switch {
	case f["user"] == nil && (f["groups"] != nil || f["real_user"] != nil):
		p.fault(entry, "groups and real_user need a user")
	case f["groups"] != nil:
		groups = p.words(f["groups"], "groups")
	case p.users != nil && caller.User != "" && !listed:
		p.fault(f["user"], "%.64q is not under users, and has no groups here%s", caller.User, suggest(p, caller.User, p.users))
	}
	caller.Groups = groups
	return caller
}

func (p *parser) checkStep(s *Step, application string) {
	names := entity.Request{Subject: s.Caller, Queue: s.Queue, Application: entity.Application{ID: application, Tags: s.Tags}}
	names.User = cmp.Or(names.User, "owner")
	switch err := names.Validate(); {
	case err != nil:
		p.errs.Add(s.At, "%v", err)
	case s.Verb == Submit && s.Caller.User == "":
		p.errs.Add(s.At, "submit needs a user")
	case s.Verb == Update && s.Priority == nil && s.Lifetime == 0:
		p.errs.Add(s.At, "update needs a priority or a lifetime")
	case s.Verb == Move && s.Queue == "":
		p.errs.Add(s.At, "move needs a queue")
	case s.Verb == Reload && len(s.Paths) == 0:
		p.errs.Add(s.At, "reload needs the path of a policy")
	}
}
