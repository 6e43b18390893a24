// Package server is the daemon's HTTP API.
package server

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/yarn-authzd/authzd/admission"
	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/tokens"
	"github.com/yarn-authzd/authzd/plugins"
)

// Options are the parts that a Server serves. All are needed.
type Options struct {
	Pipeline *admission.Pipeline
	Reloader Reloader
	Log      *audit.Log
	Tokens   *tokens.Store
	// Providers tells how each provider is doing.
	Providers func() []plugins.Status
	// MaxConcurrent is the most requests from hosts to serve at once.
	MaxConcurrent int
	Logger        *slog.Logger
}

// A Reloader is what changes the live policy.
type Reloader interface {
	// Reload reads the policy again. After an error the old one still serves.
	Reload(ctx context.Context, cause string) error
	// SetScheduler puts a ResourceManager's settings in place of Hadoop's files,
	// or with dryRun only checks them.
	SetScheduler(ctx context.Context, properties map[string]string, dryRun bool) (revision, digest string, err error)
	// SchedulerDigest is that of the settings in force, or "". It never waits.
	SchedulerDigest() string
	// Status never waits.
	Status() ReloadStatus
}

// A Server is the http.Handler of the API.
type Server struct {
	options Options
	mux     *http.ServeMux
	metrics *metrics
	started time.Time
}

// New returns a server of these parts.
func New(options Options) *Server {
	s := &Server{options: options, mux: http.NewServeMux(), started: time.Now().UTC().Truncate(time.Second)}
	s.metrics = newMetrics(s)
	s.register(s.routes())
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }
