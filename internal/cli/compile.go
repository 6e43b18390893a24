package cli

import (
	"bytes"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/yarn-authzd/authzd/internal/engine/bundles"
)

func compileCommand() *cobra.Command {
	var policy policyFlag
	var out, signingKey string
	cmd := &cobra.Command{
		Use:   "compile --policy PATH --out FILE.tar.gz",
		Short: "Write the policy as an OPA bundle",
		Long: `Write the policy as an OPA bundle: the Rego, its data, and the policy's sources.

--policy takes the bundle as it takes the files, a daemon can poll it from a URL,
and a stock OPA evaluates it at data.authzd.stock.decision.`,
		Example: `  authzd compile --policy /etc/hadoop/conf --out policy.tar.gz
  authzd compile --policy policy/ --signing-key private.pem --out policy.tar.gz`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			loaded, err := policy.load()
			if err != nil {
				return err
			}
			key, err := readIfNamed(signingKey)
			if err != nil {
				return err
			}
			var bundle bytes.Buffer
			if err := bundles.Write(&bundle, loaded, key); err != nil {
				return err
			}
			if out == "-" {
				_, err = bundle.WriteTo(cmd.OutOrStdout())
			} else if err = os.WriteFile(out, bundle.Bytes(), 0o644); err == nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "wrote revision %s to %s\n", loaded.Revision, out)
			}
			return err
		},
	}
	policy.addTo(cmd)
	cmd.Flags().StringVarP(&out, "out", "o", "", "the `FILE` to write, or - for standard output")
	cmd.Flags().StringVar(&signingKey, "signing-key", "", "sign with the RSA or ECDSA private key in this PEM `FILE`")
	_ = cmd.MarkFlagRequired("out") // it is defined just above
	return cmd
}
