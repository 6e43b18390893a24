package replay

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/format/text"
	"github.com/yarn-authzd/authzd/policies/model"
)

const (
	maxGroupsBytes  = 64 << 20
	mostUnknownKept = 1000
)

// Groups has each user's groups, and notes the users that it was asked about in vain.
type Groups struct {
	byUser  map[string][]string
	unknown map[string]bool
}

var (
	etcGroupLine = regexp.MustCompile(`^[^:]+:[^:\s]*:\d+:`)
	comment      = regexp.MustCompile(`\s#.*`)
	// Within a name it is an apostrophe.
	singleQuote = regexp.MustCompile(`(^|[\s:,])['‘]`)
)

// ReadGroups reads what "hdfs groups" prints: a line "user : primary other…"
// for each user. Where a line has commas, they part the groups in place of spaces.
func ReadGroups(name string, in io.Reader) (*Groups, error) {
	content, err := text.ReadAll(in, maxGroupsBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	g := &Groups{byUser: map[string][]string{}, unknown: map[string]bool{}}
	var bad faults
	for i, line := range strings.Split(content, "\n") {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			if err := g.add(line); err != nil {
				bad.add(model.Position{File: name, Line: i + 1}, err)
			}
		}
	}
	return g, bad.err()
}

func (g *Groups) add(line string) error {
	line = comment.ReplaceAllString(line, "")
	user, list, ok := strings.Cut(line, ":")
	switch {
	case etcGroupLine.MatchString(line):
		return errors.New(`this is a line of /etc/group, which leaves out primary groups; save the output of "hdfs groups USER…" instead`)
	case !ok || strings.ContainsAny(line, "\"“”;[]{}") || singleQuote.MatchString(line) || strings.Contains(list, ":"):
		return fmt.Errorf(`want "user : group group…" with no quotes, as "hdfs groups" prints it, and found %.60q`, line)
	case strings.ContainsFunc(line, func(r rune) bool { return unicode.Is(unicode.Cf, r) }):
		return fmt.Errorf("%.60q has an invisible character", line)
	}
	subject := entity.Subject{User: strings.TrimSpace(user), Groups: strings.Fields(list)}
	if strings.Contains(list, ",") {
		subject.Groups = nil
		for group := range strings.SplitSeq(list, ",") {
			if group = strings.TrimSpace(group); group != "" {
				subject.Groups = append(subject.Groups, group)
			}
		}
	}
	if err := (&entity.Request{Subject: subject}).Validate(); err != nil {
		return err
	}
	if had, twice := g.byUser[subject.User]; twice && !slices.Equal(had, subject.Groups) {
		return fmt.Errorf("%s has an earlier line with other groups; give each user one line", subject.User)
	}
	g.byUser[subject.User] = subject.Groups
	return nil
}

func (g *Groups) of(user string) []string {
	groups, known := g.byUser[user]
	if !known && len(g.unknown) < mostUnknownKept {
		g.unknown[user] = true
	}
	return groups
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
