package api

import (
	_ "embed"
	"net/http"
	"time"

	"github.com/yarn-authzd/authzd/internal/audit/writer"
	"github.com/yarn-authzd/authzd/internal/daemon/reload"
	"github.com/yarn-authzd/authzd/internal/format/buildinfo"
	"github.com/yarn-authzd/authzd/plugins"
)

// Status is how the daemon is doing.
type Status struct {
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	// Ready is false while some requests are refused for a failure of ours.
	Ready           bool             `json:"ready"`
	Revision        string           `json:"revision"`
	SchedulerDigest string           `json:"scheduler_digest,omitempty"`
	Reload          reload.Status    `json:"reload"`
	Providers       []plugins.Status `json:"providers"`
	Audit           writer.Status    `json:"audit"`
}

// Status waits for nothing, so it answers while other parts hang.
func (s *Server) Status() Status {
	o := &s.options
	status := Status{
		Version: buildinfo.Version(), Started: s.started,
		Revision: o.Pipeline.Policy().Revision, SchedulerDigest: o.Reloader.SchedulerDigest(), Reload: o.Reloader.Status(),
		Providers: o.Providers(), Audit: o.Log.Status(),
	}
	status.Ready = status.Audit.State != writer.Refusing && o.Tokens.Err() == nil
	for _, provider := range status.Providers {
		status.Ready = status.Ready && provider.Up
	}
	return status
}

func (s *Server) status(c *call) error { return c.reply(s.Status()) }

func health(c *call) error { return c.send("text/plain", []byte("ok\n")) }

func (s *Server) ready(c *call) error {
	if !s.Status().Ready {
		return refuse(http.StatusServiceUnavailable, "not ready: /v1/status and the daemon's log say why")
	}
	return health(c)
}

//go:embed openapi.yaml
var openAPIDocument []byte

func openAPI(c *call) error { return c.send("application/yaml", openAPIDocument) }
