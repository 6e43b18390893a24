// Package callers finds, from the model, the callers that a policy can tell
// apart in a queue. It says whom to ask about, and never what the answer is.
package callers

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/policies/model"
)

// Kind is a kind of Principal.
type Kind string

// The kinds. Only placement rules tell apart the last three.
const (
	User         Kind = "user"
	Group        Kind = "group"
	Service      Kind = "service"    // acts for the user
	LeafOwner    Kind = "leaf-owner" // the auto-created leaf has the user's name
	PrimaryGroup Kind = "primary-group"
	Application  Kind = "application"
	AskedQueue   Kind = "asked-queue"

	everyone Kind = "everyone"
)

// A Principal is one thing that a caller can be.
type Principal struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name,omitempty"`
}

func (p Principal) String() string {
	switch p.Kind {
	case Service:
		return "anyone through " + p.Name
	case LeafOwner:
		return "the leaf's owner"
	case PrimaryGroup:
		return "primary group " + p.Name
	case AskedQueue:
		return "asking for " + p.Name
	default:
		return string(p.Kind) + " " + p.Name
	}
}

// Compare puts users first, and orders by name within a kind.
func (p Principal) Compare(other Principal) int {
	order := []Kind{User, LeafOwner, PrimaryGroup, Group, Service, Application, AskedQueue}
	return cmp.Or(cmp.Compare(slices.Index(order, p.Kind), slices.Index(order, other.Kind)), cmp.Compare(p.Name, other.Name))
}

// A Caller is all of some principals, and nothing else that a policy names.
// The empty Caller is anyone else.
type Caller []Principal

func (c Caller) String() string {
	if len(c) == 0 {
		return "anyone else"
	}
	words := make([]string, len(c))
	for i, p := range c {
		words[i] = p.String()
	}
	return strings.Join(words, " + ")
}

// Compare orders callers from the most general.
func (c Caller) Compare(other Caller) int {
	return cmp.Or(cmp.Compare(len(c), len(other)), slices.CompareFunc(c, other, Principal.Compare))
}

// Includes reports whether the caller is all that the other is.
func (c Caller) Includes(other Caller) bool {
	return !slices.ContainsFunc(other, func(p Principal) bool { return !slices.Contains(c, p) })
}

// With returns the caller as one more thing, unless nobody can be both.
func (c Caller) With(p Principal) (Caller, bool) {
	if slices.ContainsFunc(c, func(has Principal) bool { return has == p || has.Kind == p.Kind && p.Kind != Group }) {
		return nil, false
	}
	return append(slices.Clip(c), p), true
}

// Of returns a subject's principals.
func Of(subject entity.Subject) Caller {
	c := Caller{{User, subject.User}}
	for _, group := range subject.Groups {
		c = append(c, Principal{Group, group})
	}
	if subject.RealUser != "" {
		c = append(c, Principal{Service, subject.RealUser})
	}
	return c
}

func principalsOf(who model.Who) (named []Principal) {
	if who.Everyone {
		named = append(named, Principal{Kind: everyone})
	}
	if who.LeafOwner {
		named = append(named, Principal{Kind: LeafOwner})
	}
	for kind, names := range map[Kind][]string{User: who.Users, Group: who.Groups, Service: who.RealUsers} {
		for _, name := range names {
			// No valid request has a name such as "a\tb".
			if r := (entity.Request{Subject: entity.Subject{User: name}}); r.Validate() == nil {
				named = append(named, Principal{kind, name})
			}
		}
	}
	return named
}

// StandIns are names that mean nothing to some policies.
type StandIns struct{ User, Owner, Group, Queue, Application string }

// StandInsFor returns names that the policies' files don't hold.
func StandInsFor(policies ...*model.Policy) StandIns {
	unused := func(base string) string {
		name := base
		holds := func(s model.Source) bool { return strings.Contains(s.Content, name) }
		for n := 2; slices.ContainsFunc(policies, func(p *model.Policy) bool { return slices.ContainsFunc(p.Sources, holds) }); n++ {
			name = base + "-" + strconv.Itoa(n)
		}
		return name
	}
	return StandIns{
		User: unused("anyone-else"), Owner: unused("another-user"), Group: unused("any-group"),
		Queue: unused("any-queue"), Application: unused("any-application"),
	}
}

// Request returns a caller's submission, with no more in it than the caller says.
func (s StandIns) Request(c Caller) entity.Request {
	r := entity.Request{Action: entity.Submit, Subject: entity.Subject{User: s.User}}
	for _, p := range c {
		switch p.Kind {
		case User:
			r.User = p.Name
		case Group:
			r.Groups = append(r.Groups, p.Name)
		case PrimaryGroup:
			r.Groups = slices.Insert(r.Groups, 0, p.Name)
		case Service:
			r.RealUser = p.Name
		case Application:
			r.Application.Name = p.Name
		case AskedQueue:
			r.Queue = p.Name
		default:
		}
	}
	return r
}
