package cli

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	var check func(commands []*cobra.Command)
	check = func(commands []*cobra.Command) {
		for _, cmd := range commands {
			assert.NotEmpty(t, cmd.Short, cmd.CommandPath())
			assert.Contains(t, cmd.Example, cmd.CommandPath())
			check(cmd.Commands())
		}
	}
	check(rootCommand().Commands())
}
