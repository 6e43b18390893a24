package cli

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/yarn-authzd/authzd/policies"
	"github.com/yarn-authzd/authzd/policies/model"
)

// policyFlag is the paths given with --policy.
type policyFlag []string

func (p *policyFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP((*[]string)(p), "policy", "p", nil, "a policy file, folder or bundle at `PATH`; repeat it for layers")
}

func (p *policyFlag) load() (*model.Policy, error) {
	if len(*p) == 0 {
		return nil, errors.New("give the policy with --policy, as in --policy /etc/hadoop/conf")
	}
	return policies.Load(*p...)
}

// openInput opens a file that a flag names, where "-" is standard input. It
// returns the name for messages too.
func openInput(cmd *cobra.Command, path string) (io.ReadCloser, string, error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), "stdin", nil
	}
	file, err := os.Open(path)
	return file, path, err
}
