package cli

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/audit"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md from the commands' help")

func TestTheReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/commands.md"
	want := newReference(rootCommand()).page()
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o600))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, want, string(got), "run: go test ./internal/cli -run Reference -update")
}

const introduction = `# Commands and settings

<!-- Generated from the help texts by: go test ./internal/cli -run Reference -update -->

This page has the same text as ` + "`authzd COMMAND --help`" + `. The flags of [serve](#serve) are the daemon's settings.
`

// A reference writes the page. Flags that many commands have are described once.
type reference struct {
	strings.Builder
	root     *cobra.Command
	commands []*cobra.Command
	// uses counts the commands that have each row of a table of flags.
	uses map[string]int
}

func newReference(root *cobra.Command) *reference {
	r := &reference{root: root, uses: map[string]int{}}
	for _, group := range append(root.Groups(), &cobra.Group{}) {
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				r.add(cmd)
			}
		}
	}
	return r
}

func (r *reference) add(cmd *cobra.Command) {
	if cmd.Hidden {
		return
	}
	r.commands = append(r.commands, cmd)
	for _, f := range flagsOf(cmd) {
		r.uses[flagRow(f)]++
	}
	for _, sub := range cmd.Commands() {
		r.add(sub)
	}
}

func (r *reference) page() string {
	r.WriteString(introduction)
	fmt.Fprintf(r, "\n%s\n\n| command | what it does |\n| --- | --- |\n", r.root.Long)
	for _, cmd := range r.commands {
		if cmd.Parent() == r.root {
			fmt.Fprintf(r, "| [%s](#%[1]s) | %s |\n", cmd.Name(), cmd.Short)
		}
	}
	var shared, filters []*pflag.Flag
	for _, cmd := range r.commands {
		for _, f := range flagsOf(cmd) {
			if isFilter(f) {
				filters = append(filters, f)
			} else if r.isShared(f) {
				shared = append(shared, f)
			}
		}
	}
	r.WriteString("\n## Shared flags\n")
	r.table(shared)
	r.WriteString("\n## Audit filters\n")
	r.table(filters)
	for _, cmd := range r.commands {
		r.command(cmd)
	}
	return r.String()
}

func (r *reference) command(cmd *cobra.Command) {
	heading := "##"
	if cmd.Parent() != r.root {
		heading = "###"
	}
	description := cmd.Long
	if description == "" {
		description = cmd.Short + "."
	}
	// Help indents an example by two spaces, and Markdown needs four.
	description = strings.ReplaceAll(description, "\n  ", "\n    ")
	fmt.Fprintf(r, "\n%s %s\n\n%s\n", heading, strings.TrimPrefix(cmd.CommandPath(), "authzd "), description)
	if !cmd.HasSubCommands() && strings.TrimSpace(cmd.Example) != cmd.CommandPath() {
		fmt.Fprintf(r, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
	}

	var own []*pflag.Flag
	var shared, also []string
	flags := flagsOf(cmd)
	for _, f := range flags {
		switch {
		case isFilter(f):
		case cmd.Name() == "serve" || !r.isShared(f): // the settings are in one table
			own = append(own, f)
		default:
			shared = append(shared, "`--"+f.Name+"`")
		}
	}
	r.table(own)
	if len(shared) > 0 {
		also = append(also, "[Shared flags](#shared-flags): "+strings.Join(shared, ", ")+".")
	}
	if slices.ContainsFunc(flags, isFilter) {
		also = append(also, "It takes the [audit filters](#audit-filters).")
	}
	if len(also) > 0 {
		fmt.Fprintf(r, "\n%s\n", strings.Join(also, " "))
	}
}

func (r *reference) isShared(f *pflag.Flag) bool { return r.uses[flagRow(f)] >= 3 && f.Name != "json" }

func (r *reference) table(flags []*pflag.Flag) {
	var rows []string
	for _, f := range flags {
		if row := flagRow(f); !slices.Contains(rows, row) {
			rows = append(rows, row)
		}
	}
	if len(rows) > 0 {
		fmt.Fprintf(r, "\n| flag | meaning |\n| --- | --- |\n%s", strings.Join(rows, ""))
	}
}

func isFilter(f *pflag.Flag) bool {
	return slices.Contains(audit.Params(), audit.Param{Name: f.Name, Usage: f.Usage})
}

// flagsOf returns nothing for a command that only holds others, since those list its flags.
func flagsOf(cmd *cobra.Command) (flags []*pflag.Flag) {
	add := func(f *pflag.Flag) {
		if !f.Hidden && !cmd.HasSubCommands() {
			flags = append(flags, f)
		}
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	return flags
}

func flagRow(f *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(f)
	name := "`" + strings.TrimSpace("--"+f.Name+" "+value) + "`"
	if f.Shorthand != "" {
		name += ", `-" + f.Shorthand + "`"
	}
	if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
		usage += " (default: `" + f.DefValue + "`)"
	}
	return "| " + name + " | " + usage + " |\n"
}
