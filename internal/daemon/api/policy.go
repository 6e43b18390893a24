package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/yarn-authzd/authzd/internal/audit/writer"
	"github.com/yarn-authzd/authzd/internal/daemon/reload"
	"github.com/yarn-authzd/authzd/policies"
)

// digestHeader names the scheduler configuration that a host believes we have.
const digestHeader = "Authzd-Scheduler-Digest"

func (s *Server) checkDigest(c *call) error {
	sent, ours := c.r.Header[digestHeader], s.options.Reloader.SchedulerDigest()
	if len(sent) > 0 && sent[0] != ours {
		c.w.Header().Set(digestHeader, ours)
		return refuse(http.StatusConflict, "the daemon does not have that scheduler configuration: send it again")
	}
	return nil
}

func (s *Server) setScheduler(c *call) error {
	var body struct {
		Properties map[string]string `json:"properties"`
	}
	if err := c.read(&body, policies.MaxFileBytes); err != nil {
		return err
	}
	if len(body.Properties) == 0 {
		return refuse(http.StatusBadRequest, "properties is missing or empty")
	}
	readFiles, err := c.flag("reload")
	if err != nil {
		return err
	}
	c.takeTime()
	change := reload.SchedulerChange{Properties: body.Properties, Reload: readFiles, DryRun: c.dryRun}
	// A host that gives up waiting asks again, and should find the work done.
	accepted, err := s.options.Reloader.SetScheduler(context.WithoutCancel(c.ctx), change)
	if err != nil {
		return notLoaded(err)
	}
	return c.reply(accepted)
}

func (s *Server) reload(c *call) error {
	allowOlder, err := c.flag("allow_older")
	if err != nil {
		return err
	}
	load := s.options.Reloader.Reload
	if allowOlder {
		load = s.options.Reloader.ReloadOlder
	}
	c.takeTime()
	if err := load(context.WithoutCancel(c.ctx), "asked for over HTTP"); err != nil {
		return notLoaded(err)
	}
	return c.reply(map[string]string{"revision": s.options.Pipeline.Policy().Revision})
}

func notLoaded(err error) error {
	if errors.Is(err, writer.ErrUnavailable) {
		return unavailable(err)
	}
	return refuse(http.StatusUnprocessableEntity, "%v", err)
}
