// Package yamlnode reads YAML strictly, with a position for every value. A
// scalar stays the text that was typed until its reader asks for a type, so
// that the user 007 is not the number 7.
package yamlnode

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/yarn-authzd/authzd/policies/model"
)

// The limits of a document.
const (
	maxDepth = 200
	// maxAliased bounds the values that aliases add, against alias bombs.
	maxAliased = 2_000_000
)

// Parse reads a file of one document. It adds each fault to errs, as the
// methods of Node do later, and then returns a Node that is absent.
func Parse(source model.Source, errs *model.Errors) Node {
	root := Node{file: source.Name, errs: errs}
	decoder := yaml.NewDecoder(strings.NewReader(source.Content))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root.Absent():
			errs.Add(model.Position{File: source.Name, Line: 1}, "the file is empty")
			return root
		case errors.Is(err, io.EOF):
			if !root.withinLimits() {
				return root.with(nil)
			}
			return root
		case err != nil:
			*errs = append(*errs, syntaxError(source, err))
			return root.with(nil)
		case root.with(document.Content[0]).blank(): // as after a closing ---
		case !root.Absent():
			root.with(&document).Errorf("a second document begins here, and a file has one")
			return root.with(nil)
		default:
			root = root.with(document.Content[0])
		}
	}
}

var (
	errorLine = regexp.MustCompile(`^yaml: (?:line (\d+): )?(?s:(.*))`)
	// Each of these breaks YAML in a way that the parser's message hides.
	commonSlips = []struct {
		pattern *regexp.Regexp
		advice  string
	}{
		{regexp.MustCompile(`^ *\t`), "the line is indented with a tab, and YAML takes only spaces"},
		{regexp.MustCompile(`^ *\x{A0}`), "the line is indented with a no-break space, and YAML takes only plain ones"},
		{regexp.MustCompile(`^(<{7}|={7}|>{7})`), "the file has an unresolved merge conflict"},
		{regexp.MustCompile(`[:,\[-]\s*(\*\s*($|[,\]}])|[%@])`), "a value that begins with *, % or @ needs quotes"},
	}
)

func syntaxError(source model.Source, err error) model.Error {
	fault := model.Error{At: model.Position{File: source.Name, Line: 1}, Message: err.Error()}
	if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
		line, _ := strconv.Atoi(match[1])
		fault.At.Line, fault.Message = max(line, 1), "not valid YAML: "+match[2]
	}
	number := 0
	for line := range strings.Lines(source.Content) {
		// The parser gives the line on which the broken construct began.
		if number++; number < fault.At.Line || strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for _, slip := range commonSlips {
			if number <= fault.At.Line+2 && slip.pattern.MatchString(line) {
				return model.Error{At: model.Position{File: source.Name, Line: number}, Message: slip.advice}
			}
		}
	}
	return fault
}

// withinLimits walks the document as its readers will, through its aliases.
func (n Node) withinLimits() bool {
	aliased := 0
	var walk func(node, alias *yaml.Node, depth int) bool
	walk = func(node, alias *yaml.Node, depth int) bool {
		if node.Kind == yaml.AliasNode {
			if alias == nil {
				alias = node
			}
			node = node.Alias
		}
		if alias != nil {
			if aliased++; aliased > maxAliased {
				n.with(alias).Errorf("aliases add more than the limit of %d values", maxAliased)
				return false
			}
		}
		if depth > maxDepth {
			n.with(node).Errorf("values nest deeper than the limit of %d, or an alias refers to itself", maxDepth)
			return false
		}
		for _, child := range node.Content {
			if !walk(child, alias, depth+1) {
				return false
			}
		}
		return true
	}
	return walk(n.node, nil, 0)
}
