// Package cli is the command line: commands, flags and output. Results go to
// standard output, and all else to standard error.
package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/yarn-authzd/authzd/internal/format/text"
)

// The exit statuses.
const (
	statusOK       = 0
	statusFindings = 1
	statusWrong    = 2
)

// errFindings ends a command that has printed a refusal or findings.
var errFindings = errors.New("findings")

func commands() []*cobra.Command {
	return []*cobra.Command{
		decideCommand(),
		isolateRego(compileCommand()),
		importCommand(),
		schemaCommand(),
		isolateRego(testCommand()),
		lintCommand(),
		whoCanCommand(),
		whatCanCommand(),
		accessReviewCommand(),
		diffCommand(),
		replayCommand(),
		suggestCommand(),
		shadowCommand(),
		simulateCommand(),
		pluginCommand(),
		isolateRego(serveCommand()),
		demoCommand(),
		auditCommand(),
		tokenCommand(),
		yarnConfigCommand(),
		doctorCommand(),
		versionCommand(),
	}
}

// Run runs authzd with these arguments, and returns its exit status.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "authzd",
		Short: "Decide who may use which YARN queue, at which priority and for how long",
		Long: `authzd decides what a Hadoop YARN ResourceManager may admit. It reads the
configuration that a cluster already has, and explains each decision.

The exit status is 0 for allowed or clean, 1 for denied or findings, and 2 where
the call or the policy is wrong.`,
		Example:       "  authzd decide --policy /etc/hadoop/conf --user maria --queue default --priority 10",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(commands()...)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nRun '%s --help' for its flags", err, cmd.CommandPath())
	})

	switch err := root.Execute(); {
	case err == nil:
		return statusOK
	case errors.Is(err, errFindings):
		return statusFindings
	default:
		printError(stderr, err)
		return statusWrong
	}
}

// printError keeps the lines of a list of faults, and escapes what else a file
// may have put in them.
func printError(w io.Writer, err error) {
	lines := strings.Split(strings.TrimSpace(err.Error()), "\n")
	for i, line := range lines {
		lines[i] = text.Printable(strings.ReplaceAll(line, "\t", "  "))
	}
	fmt.Fprintln(w, "authzd:", strings.Join(lines, "\n"))
}
