package translate

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/policies/model"
)

// A principal is one thing that a caller can be: "everyone", "leaf-owner",
// "user:maria", "group:ops" or "service:hive". principals has the terms of
// those that some rules name.
type principals struct {
	everyone, leafOwner     bool
	users, groups, services map[string]*ast.Term
}

var everyone, leafOwner = ast.StringTerm("everyone"), ast.StringTerm("leaf-owner")

// add takes in the principals of a rule, and returns their terms.
func (p *principals) add(who model.Who) []*ast.Term {
	var terms []*ast.Term
	if who.Everyone {
		p.everyone, terms = true, append(terms, everyone)
	}
	if who.LeafOwner {
		p.leafOwner, terms = true, append(terms, leafOwner)
	}
	add := func(known *map[string]*ast.Term, prefix string, names []string) {
		for _, name := range names {
			if *known == nil {
				*known = make(map[string]*ast.Term, len(names))
			}
			if (*known)[name] == nil {
				(*known)[name] = ast.StringTerm(prefix + name)
			}
			terms = append(terms, (*known)[name])
		}
	}
	add(&p.users, "user:", who.Users)
	add(&p.groups, "group:", who.Groups)
	add(&p.services, "service:", who.RealUsers)
	return terms
}

// collect appends those of the caller's principals that are among p.
func (p *principals) collect(terms []*ast.Term, caller *entity.Subject, ownsLeaf bool) []*ast.Term {
	keep := func(term *ast.Term) {
		// A repeat only costs time, so the search for one is short.
		if term != nil && !slices.ContainsFunc(terms[:min(len(terms), 16)], term.Equal) {
			terms = append(terms, term)
		}
	}
	keep(p.users[caller.User])
	if len(p.groups) > 0 {
		for _, group := range caller.Groups {
			keep(p.groups[group])
		}
	}
	keep(p.services[caller.RealUser])
	if p.leafOwner && ownsLeaf {
		keep(leafOwner)
	}
	if p.everyone {
		keep(everyone)
	}
	return terms
}
