package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/audit/query"
	"github.com/yarn-authzd/authzd/internal/review/replay"
	"github.com/yarn-authzd/authzd/internal/review/shadow"
	"github.com/yarn-authzd/authzd/internal/review/tally"
)

func shadowCommand() *cobra.Command {
	var f tallyFlags
	cmd := &cobra.Command{
		Use:   "shadow",
		Short: "Summarize where authzd would have decided differently from a ResourceManager",
		Long: `Summarize, by user and queue, where authzd would have decided differently from a
ResourceManager in shadow mode. With --policy, the same requests are decided again
under that policy, to see whether it removes the differences. The exit status is 1
if there are differences. A caller whose groups the ResourceManager can't find
counts as refused, as they will be when it enforces.`,
		Example: `  authzd shadow --state /var/lib/authzd --since 7d
  authzd shadow --state /var/lib/authzd --policy ./conf`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := f.fromLog(cmd, func(store *query.Reader, q query.Query) (*tally.Report, error) {
				if q.Kind != "" && q.Kind != audit.Shadow {
					return nil, errors.New("this command reads only records of the kind shadow")
				}
				report, err := compareShadow(cmd.Context(), &f.policy, store, q)
				if err != nil {
					return nil, err
				}
				return report, shadow.AddGaps(cmd.Context(), store, q.Filter, report)
			})
			return f.print(cmd, report, err, `no shadow record matches; "authzd yarn-config --shadow" prints the settings for shadow mode`)
		},
	}
	f.addTo(cmd)
	_ = cmd.Flags().MarkHidden("kind") // it fails only for a flag that is not there
	return cmd
}

// compareShadow uses the recorded decisions, unless it is given a policy.
func compareShadow(ctx context.Context, flag *policyFlag, store *query.Reader, q query.Query) (*tally.Report, error) {
	if len(flag.paths) == 0 {
		return shadow.Summarize(ctx, store, q.Filter, q.Progress)
	}
	policy, err := flag.load()
	if err != nil {
		return nil, err
	}
	return replay.Run(ctx, policy, nil, replay.FromShadow(ctx, store, q))
}
