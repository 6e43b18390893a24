package docs_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

const module = "github.com/yarn-authzd/authzd/"

// packages returns a line for each package, by a template of go list.
func packages(t *testing.T, template string) []string {
	t.Helper()
	testenv.DependOnSources(t)
	output, err := exec.Command("go", "list", "-C", "..", "-f", template, "./...").Output()
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

// The table in architecture.md is the rule.
func TestImportsPointDownTheTable(t *testing.T) {
	_, table, _ := strings.Cut(read(t, "architecture.md"), "## Packages")
	table, _, _ = strings.Cut(table, "\n## ")
	rows := map[string]int{}
	for i, line := range strings.Split(table, "\n") {
		if cells := strings.Split(line, "|"); len(cells) > 2 {
			for _, match := range regexp.MustCompile("`([\\w/]+)`").FindAllStringSubmatch(cells[1], -1) {
				rows[match[1]] = i
			}
		}
	}
	// A package with no row of its own belongs to its parent's.
	listedAs := func(path string) string {
		for path != "." && rows[path] == 0 {
			path = filepath.Dir(path)
		}
		return path
	}

	for _, line := range packages(t, `{{if .GoFiles}}{{.ImportPath}} {{join .Imports " "}}{{end}}`) {
		paths := strings.Fields(line)
		from := listedAs(strings.TrimPrefix(paths[0], module))
		assert.NotEqual(t, ".", from, "architecture.md has no row for %s", paths[0])
		for _, path := range paths[1:] {
			if path, ours := strings.CutPrefix(path, module); ours && listedAs(path) != from {
				assert.Less(t, rows[from], rows[listedAs(path)], "%s imports %s", paths[0], path)
			}
		}
	}
}

func TestEveryPublicPackageHasADocCommentAndAnExample(t *testing.T) {
	for _, line := range packages(t, `{{if .GoFiles}}{{.ImportPath}}|{{.Name}}|{{.Doc}}|{{.Dir}}{{end}}`) {
		fields := strings.Split(line, "|")
		assert.NotEmpty(t, fields[2], "%s has no doc comment", fields[0])
		if fields[1] == "main" || strings.Contains(fields[0], "/internal") {
			continue
		}
		tests, _ := filepath.Glob(filepath.Join(fields[3], "*_test.go"))
		runs := func(file string) bool {
			return regexp.MustCompile(`(?s)func Example.*// Output:`).MatchString(read(t, file))
		}
		assert.True(t, slices.ContainsFunc(tests, runs), "%s has no Example that runs", fields[0])
	}
}
