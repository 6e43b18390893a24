// Package api is the daemon's HTTP API.
package api

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/yarn-authzd/authzd/admission"
	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/daemon/reload"
	"github.com/yarn-authzd/authzd/internal/daemon/tokens"
	"github.com/yarn-authzd/authzd/plugins"
)

// Options are the parts that a Server serves. All are needed.
type Options struct {
	Pipeline *admission.Pipeline
	Reloader *reload.Manager
	Log      *audit.Log
	Tokens   *tokens.Store
	// Providers tells how each provider is doing.
	Providers func() []plugins.Status
	// MaxConcurrent is the most requests from hosts to serve at once.
	MaxConcurrent int
	Logger        *slog.Logger
}

// A Server is the http.Handler of the API.
type Server struct {
	options Options
	mux     *http.ServeMux
	metrics *metrics
	started time.Time
	console http.Handler
}

// New returns a server of these parts.
func New(options Options) *Server {
	s := &Server{options: options, mux: http.NewServeMux(), started: time.Now().UTC().Truncate(time.Second)}
	s.metrics = newMetrics(s)
	s.register(s.routes())
	return s
}

// Mount gives a console the paths that are not the API's. Call it before serving.
func (s *Server) Mount(console http.Handler) { s.console = console }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }
