package cli

import (
	"fmt"
	"runtime"

	opa "github.com/open-policy-agent/opa/v1/version"
	"github.com/spf13/cobra"

	"github.com/yarn-authzd/authzd/internal/format/buildinfo"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the versions of authzd, its OPA and its Go",
		Example: "  authzd version",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "authzd %s (OPA %s, %s, %s/%s)\n",
				buildinfo.Version(), opa.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
