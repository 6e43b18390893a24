package people

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/format/text"
	"github.com/yarn-authzd/authzd/policies/model"
)

const maxGroupsBytes = 64 << 20

var (
	etcGroupLine = regexp.MustCompile(`^[^:]+:[^:\s]*:\d+:`)
	comment      = regexp.MustCompile(`\s#.*`)
	// Within a name it is an apostrophe.
	singleQuote = regexp.MustCompile(`(^|[\s:,])['‘]`)
)

// ReadFile reads what "hdfs groups" prints: a line "user : primary other…"
// for each user. Where a line has commas, they separate the groups in place of spaces.
func ReadFile(name string, in io.Reader) (*Directory, error) {
	content, err := text.ReadAll(in, maxGroupsBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	byUser := map[string][]string{}
	var faults model.Errors
	for i, line := range strings.Split(content, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if err := addLine(byUser, line); err != nil {
			faults.Add(model.Position{File: name, Line: i + 1}, "%v", err)
		}
	}
	return New(name, byUser), faults.Err()
}

func addLine(byUser map[string][]string, line string) error {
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
			group = strings.TrimSpace(group)
			if group != "" {
				subject.Groups = append(subject.Groups, group)
			}
		}
	}
	if err := (&entity.Request{Subject: subject}).Validate(); err != nil {
		return err
	}
	if had, twice := byUser[subject.User]; twice && !slices.Equal(had, subject.Groups) {
		return fmt.Errorf("%s has an earlier line with other groups; give each user one line", subject.User)
	}
	byUser[subject.User] = subject.Groups
	return nil
}
