package cli

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/yarn-authzd/authzd/internal/providers"
	"github.com/yarn-authzd/authzd/plugins"
)

func admissionCommand() *cobra.Command {
	var paths policyFlag
	var settings providers.Settings
	cmd := &cobra.Command{
		Use:     "admission --policy PATH",
		Short:   "Serve the whole pipeline to a ResourceManager written in Go",
		Example: "  authzd plugin admission --policy /etc/hadoop/conf",
		Args:    cobra.NoArgs,
	}
	paths.addTo(cmd)
	settings.AddFlags(cmd.Flags(), providers.InProcess)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !plugins.Hosted() {
			return plugins.ErrNoHost
		}
		// The host reads JSON lines back into records of its own log.
		logger := slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
		policy, err := paths.load()
		if err != nil {
			return err
		}
		pipeline, stop, err := startPipeline(cmd.Context(), policy, settings, nil, logger)
		if err != nil {
			return err
		}
		defer stop()
		return plugins.ServeAdmission(cmd.Context(), pipeline, func(ctx context.Context) error {
			policy, err := paths.load()
			if err != nil {
				return err
			}
			return pipeline.Reload(ctx, policy)
		})
	}
	return cmd
}
