package workload

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/yarn-authzd/authzd/internal/text"
	"github.com/yarn-authzd/authzd/policies/model"
)

// A parser gathers faults and goes on, with a zero value for what it can't read.
type parser struct {
	file  string
	errs  model.Errors
	start time.Time
	// users has each user's groups, and is nil if the file lists none.
	users map[string][]string
	// lists keeps an alias to a long list from being read again at each use.
	lists map[*yaml.Node][]string
}

func (p *parser) at(n *yaml.Node) model.Position {
	return model.Position{File: p.file, Line: n.Line}
}

func (p *parser) fault(n *yaml.Node, format string, args ...any) {
	p.errs.Add(p.at(n), format, args...)
}

var syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

// document returns the file's one document, or nil.
func (p *parser) document(data []byte) *yaml.Node {
	content, err := text.Decode(data)
	if err != nil {
		p.errs.Add(model.Position{File: p.file}, "%v", err)
		return nil
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(content)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			if root == nil {
				p.errs.Add(model.Position{File: p.file}, "the workload is empty")
			}
			return root
		case err != nil:
			p.syntax(content, err)
			return nil
		case isNull(document.Content[0]):
		case root != nil:
			p.fault(document.Content[0], "a second YAML document begins here, and a workload is one")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

func (p *parser) syntax(content string, err error) {
	at, message := model.Position{File: p.file, Line: 1}, err.Error()
	if match := syntaxError.FindStringSubmatch(message); match != nil {
		line, _ := strconv.Atoi(match[1])
		at.Line, message = max(line, 1), match[2]
	}
	if tab := strings.Index(content, "\n\t"); tab >= 0 {
		message += "; line " + strconv.Itoa(text.LineAt(content, tab+1)) + " is indented with a tab, and YAML needs spaces"
	}
	p.errs.Add(at, "not valid YAML: %s", message)
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// maxMerges bounds a chain of "<<", which may be a loop.
const maxMerges = 8

// fields returns a mapping's values by key. With no known keys, any will do.
func (p *parser) fields(n *yaml.Node, what string, known ...string) map[string]*yaml.Node {
	fields := map[string]*yaml.Node{}
	for merges := 0; n != nil; merges++ {
		if n = resolve(n); n.Kind != yaml.MappingNode || merges > maxMerges {
			p.fault(n, "%s must be a mapping of keys to values", what)
			return nil
		}
		own, pairs := map[string]bool{}, n.Content
		for n = nil; len(pairs) > 0; pairs = pairs[2:] {
			switch key, value := resolve(pairs[0]), resolve(pairs[1]); {
			case own[key.Value]:
				p.fault(key, "%.64q is given twice", key.Value)
			case key.Tag == "!!merge":
				own[key.Value], n = true, value
			case len(known) > 0 && !slices.Contains(known, key.Value):
				p.fault(key, "%s has no key %.64q%s", what, key.Value, text.DidYouMean(key.Value, known))
			default:
				if own[key.Value] = true; fields[key.Value] == nil {
					fields[key.Value] = value
				}
			}
		}
	}
	return fields
}
