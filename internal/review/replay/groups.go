package replay

import (
	"maps"
	"slices"

	"github.com/yarn-authzd/authzd/internal/format/text"
	"github.com/yarn-authzd/authzd/internal/review/people"
)

const mostUnknownKept = 1000

// Groups looks up the users of a listing, and remembers those that it did not find.
type Groups struct {
	directory *people.Directory
	unknown   map[string]bool
}

// GroupsIn returns the groups of the people in a directory.
func GroupsIn(directory *people.Directory) *Groups {
	return &Groups{directory: directory, unknown: map[string]bool{}}
}

func (g *Groups) of(user string) []string {
	person, known := g.directory.Find(user)
	if !known && len(g.unknown) < mostUnknownKept {
		g.unknown[user] = true
	}
	return person.Groups
}

// Notes warns of the users who were replayed with no groups for lack of a line.
func (g *Groups) Notes() []string {
	const mostNamed = 10
	users := slices.Sorted(maps.Keys(g.unknown))
	if len(users) == 0 {
		return nil
	}
	if len(users) > mostNamed {
		users = append(users[:mostNamed], "others")
	}
	return []string{"The groups file has no line for " + text.List(users, "and") + ", who counted as being in no group."}
}
