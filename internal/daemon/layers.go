package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"gopkg.in/yaml.v3"

	"github.com/yarn-authzd/authzd/internal/text"
)

const maxSettingsBytes = 1 << 20

var (
	// listSettings may have several values.
	listSettings = []string{"policy", "plugin"}
	// pathSettings in a file are relative to its folder.
	pathSettings = []string{"policy", "plugin", "state", "tls-cert", "tls-key", "tls-client-ca"}
)

func (s *Settings) names() (names []string) {
	s.flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	return names
}

// set leaves a setting that a higher layer has made.
func (s *Settings) set(name string, values ...string) error {
	flag := s.flags.Lookup(name)
	if flag.Changed {
		return nil
	}
	flag.Changed = true
	for _, value := range values {
		if flag.Value.Type() == "bool" {
			value = strings.NewReplacer("yes", "true", "on", "true", "no", "false", "off", "false").Replace(strings.ToLower(value))
		}
		if err := flag.Value.Set(value); err != nil {
			if wanted := map[string]string{"bool": "true or false", "int": "a whole number", "float64": "a number"}[flag.Value.Type()]; wanted != "" {
				return fmt.Errorf("want %s", wanted)
			}
			return err
		}
	}
	return nil
}

// readEnvironment passes over variables that are not settings, unless one looks like a slip.
func (s *Settings) readEnvironment(environment []string) error {
	names := s.names()
	for _, entry := range environment {
		variable, value, _ := strings.Cut(entry, "=")
		rest, ours := strings.CutPrefix(variable, "AUTHZD_")
		name := strings.ToLower(strings.ReplaceAll(rest, "_", "-"))
		if value = strings.TrimSpace(value); !ours || value == "" {
			continue
		}
		if !slices.Contains(names, name) {
			if meant := text.Closest(name, names); meant != "" {
				return fmt.Errorf("%s is not a setting; did you mean AUTHZD_%s?", variable, strings.ToUpper(strings.ReplaceAll(meant, "-", "_")))
			}
			continue
		}
		values := []string{value}
		if name == "policy" {
			values = filepath.SplitList(value)
		}
		if err := s.set(name, values...); err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
	}
	return nil
}

func (s *Settings) readFile() error {
	file, err := os.Open(s.file)
	if err != nil {
		return fmt.Errorf("settings: %w", err)
	}
	defer file.Close()
	var data bytes.Buffer
	if n, err := data.ReadFrom(io.LimitReader(file, maxSettingsBytes+1)); err != nil {
		return fmt.Errorf("settings: %w", err)
	} else if n > maxSettingsBytes {
		return fmt.Errorf("%s is larger than the limit of %d bytes", s.file, maxSettingsBytes)
	}
	return s.parseFile(data.Bytes())
}

func (s *Settings) parseFile(data []byte) error {
	content, err := text.Decode(data)
	if err != nil {
		return fmt.Errorf("%s: %w", s.file, err)
	}
	var faults []error
	seen := map[string]bool{}
	for decoder := yaml.NewDecoder(strings.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return errors.Join(faults...)
		} else if err != nil {
			return fmt.Errorf("%s: %w", s.file, err)
		}
		root := document.Content[0]
		if root.Kind != yaml.MappingNode && root.Tag != "!!null" {
			return fmt.Errorf("%s:%d: want settings, one a line, as in listen: 127.0.0.1:8470", s.file, root.Line)
		}
		for pair := range slices.Chunk(root.Content, 2) {
			if err := s.setFromFile(pair[0].Value, pair[1], seen); err != nil {
				faults = append(faults, fmt.Errorf("%s:%d: %w", s.file, pair[0].Line, err))
			}
		}
	}
}

func (s *Settings) setFromFile(key string, node *yaml.Node, seen map[string]bool) error {
	name := strings.ReplaceAll(key, "_", "-")
	if s.flags.Lookup(name) == nil || name == "settings" {
		key, _, _ = strings.Cut(key, ":") // with no space after the colon, the value is in the key
		return fmt.Errorf("unknown setting %.40q%s", key, text.DidYouMean(name, s.names()))
	}
	if seen[name] {
		return fmt.Errorf("%s is given twice", name)
	}
	seen[name] = true
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode && slices.Contains(listSettings, name) {
		items = node.Content
	}
	values := make([]string, len(items))
	for i, item := range items {
		if values[i] = strings.TrimSpace(item.Value); item.Kind != yaml.ScalarNode || item.Tag == "!!null" || values[i] == "" {
			return fmt.Errorf("%s needs one plain value", name)
		}
		if slices.Contains(pathSettings, name) && !filepath.IsAbs(values[i]) {
			if strings.HasPrefix(values[i], "~") {
				return fmt.Errorf("%s: only a shell knows ~: write the whole path", name)
			}
			values[i] = filepath.Dir(s.file) + "/" + values[i] // not Join, which would tidy a plugin's arguments
		}
	}
	if err := s.set(name, values...); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
