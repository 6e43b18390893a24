package yamlnode

import (
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/yarn-authzd/authzd/policies/model"
)

var (
	parserError = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?(?s:(.*))`)
	// Each of these breaks YAML in a way that the parser's message hides.
	commonSlips = []struct {
		pattern *regexp.Regexp
		advice  string
	}{
		{regexp.MustCompile(`^ *\t`), "the line is indented with a tab, and YAML takes only spaces"},
		{regexp.MustCompile("^ *```"), "the line is a Markdown fence, and not part of the YAML"},
		{regexp.MustCompile(`^(<{7}|={7}|>{7})`), "the file has an unresolved merge conflict"},
		{regexp.MustCompile(`^[^#"']*[:,\[-]\s*(\*\s*($|[,\]}])|[%@!])`), "a value that begins with *, %, @ or ! needs quotes"},
		{regexp.MustCompile(`^[^#"']*\w:[\[{]`), "a space must follow the colon"},
	}
)

func syntaxError(source model.Source, err error) model.Error {
	lines := slices.Collect(strings.Lines(source.Content))
	line, problem := lineAndProblem(err)

	// The parser gives the line on which the enclosing value began, or the one
	// before it, or none. The fault is on the first line that brings it about.
	const mostToSearch = 4 << 20
	if first := max(line, 1); len(source.Content) <= mostToSearch && first <= len(lines) {
		line = first + sort.Search(len(lines)-first, func(more int) bool {
			_, found := lineAndProblem(firstError(strings.Join(lines[:first+more], "")))
			return found == problem
		})
	}
	line = max(1, min(line, len(lines)))

	// The parser may notice a slip only on the next line.
	for _, suspect := range []int{line, line - 1} {
		for _, slip := range commonSlips {
			if suspect > 0 && slip.pattern.MatchString(lines[suspect-1]) {
				return model.Error{At: model.Position{File: source.Name, Line: suspect}, Message: slip.advice}
			}
		}
	}
	return model.Error{At: model.Position{File: source.Name, Line: line}, Message: "not valid YAML: " + problem}
}

func lineAndProblem(err error) (int, string) {
	match := parserError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	return line, match[2]
}

// firstError returns io.EOF for sound YAML.
func firstError(content string) (err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(content)); err == nil; {
		err = decoder.Decode(new(yaml.Node))
	}
	return err
}
