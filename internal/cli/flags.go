package cli

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/yarn-authzd/authzd/policies"
	"github.com/yarn-authzd/authzd/policies/model"
)

// policyFlag is the paths given with --policy, and the key for bundles among them.
type policyFlag struct {
	paths     []string
	bundleKey string
}

func (p *policyFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&p.paths, "policy", "p", nil, "a policy file, folder or bundle at `PATH`; repeat it for layers")
	cmd.Flags().StringVar(&p.bundleKey, "bundle-key", "", "a PEM `FILE` with the public key by which bundles must be signed")
}

func (p *policyFlag) load() (*model.Policy, error) { return p.loadPaths(p.paths...) }

// loadPaths loads any policy with the flag's key.
func (p *policyFlag) loadPaths(paths ...string) (*model.Policy, error) {
	if len(paths) == 0 {
		return nil, errors.New("give the policy with --policy, as in --policy /etc/hadoop/conf")
	}
	key, err := readIfNamed(p.bundleKey)
	if err != nil {
		return nil, err
	}
	sources, err := policies.Reader{BundleKey: key}.Read(paths...)
	if err != nil {
		return nil, err
	}
	return policies.Parse(sources)
}

// readIfNamed returns nil for a flag that names no file.
func readIfNamed(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	return os.ReadFile(path)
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
