// Package daemon puts the parts of a long-running authzd together: its
// settings, state folder, audit log, providers, pipeline and listener.
package daemon

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/yarn-authzd/authzd/admission"
	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/providers"
	"github.com/yarn-authzd/authzd/policies"
)

// A Daemon is an audited pipeline.
type Daemon struct {
	Pipeline *admission.Pipeline

	settings  *Settings
	logger    *slog.Logger
	log       *audit.Log
	providers *providers.Set
	reloader  *reloader
}

// Logger returns the logger that the settings ask for.
func (s *Settings) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.LogLevel}
	if s.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// Open loads the policy, takes the state folder and starts the providers. ctx
// bounds only the start.
func Open(ctx context.Context, settings *Settings, logger *slog.Logger) (_ *Daemon, err error) {
	if len(settings.Policy) == 0 {
		return nil, errors.New("give the policy with --policy, as in --policy /etc/hadoop/conf")
	}
	policy, err := policies.Load(settings.Policy...)
	if err != nil {
		return nil, err
	}
	d := &Daemon{settings: settings, logger: logger}
	config := settings.Audit
	config.Logger = logger
	if d.log, err = audit.Open(ctx, config); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = d.Close()
		}
	}()
	if d.providers, err = providers.Start(ctx, settings.Providers, logger); err != nil {
		return nil, err
	}
	options := d.providers.Options()
	options.Recorder = d.log
	if d.Pipeline, err = admission.New(ctx, policy, options); err != nil {
		return nil, err
	}
	if err := d.log.RecordReload(ctx, policy, "start", nil); err != nil {
		return nil, err
	}
	d.reloader = newReloader(d, policy)
	return d, nil
}

// Reload reads the policy again. After an error the old one still serves.
func (d *Daemon) Reload(ctx context.Context, cause string) error {
	return d.reloader.Reload(ctx, cause)
}

// Close lets decisions under way finish, and then ends what Open started.
func (d *Daemon) Close() error {
	if d.Pipeline != nil {
		_ = d.Pipeline.Close()
	}
	if d.providers != nil {
		d.providers.Close()
	}
	return d.log.Close()
}
