package docs_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/entity"
)

// firstColumn returns the names in code style in the first column of a section's tables.
func firstColumn(t *testing.T, page, heading string) []string {
	t.Helper()
	_, section, found := strings.Cut(read(t, page), "\n## "+heading+"\n")
	require.True(t, found, "%s has no section %q", page, heading)
	section, _, _ = strings.Cut(section, "\n## ")
	var names []string
	for _, cell := range captures(`(?m)^\| ([^|]*)\|`, section) {
		names = append(names, captures("`([^`]+)`", cell)...)
	}
	return names
}

// captures returns the first group of each match.
func captures(pattern, text string) []string {
	var groups []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func TestEveryPropertyOfTheAdapterIsListed(t *testing.T) {
	source := read(t, "../yarn/adapter/src/main/java/io/github/yarnauthzd/daemon/Settings.java")
	assert.ElementsMatch(t, captures(`String \w+ = "(authzd\.[\w.-]+)"`, source), firstColumn(t, "hadoop.md", "Properties"))
}

func TestEveryReasonCodeIsListed(t *testing.T) {
	var codes []string
	for _, code := range entity.Codes() {
		codes = append(codes, string(code))
	}
	assert.ElementsMatch(t, captures(`Code = "(\w+)"`, read(t, "../entity/code.go")), codes)
	assert.ElementsMatch(t, codes, firstColumn(t, "decisions.md", "Reason codes"))
}
