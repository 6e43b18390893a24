package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/yarn-authzd/authzd/internal/audit/writer"
	"github.com/yarn-authzd/authzd/policies"
)

// digestHeader names the scheduler configuration that a host believes we have.
const digestHeader = "Authzd-Scheduler-Digest"

func (s *Server) checkDigest(c *call) error {
	if sent := c.r.Header[digestHeader]; len(sent) > 0 && sent[0] != s.options.Reloader.SchedulerDigest() {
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
	c.takeTime()
	// A host that gives up waiting asks again, and should find the work done.
	revision, digest, err := s.options.Reloader.SetScheduler(context.WithoutCancel(c.ctx), body.Properties, c.dryRun)
	if err != nil {
		return notLoaded(err)
	}
	return c.reply(map[string]string{"revision": revision, "digest": digest})
}

func (s *Server) reload(c *call) error {
	c.takeTime()
	if err := s.options.Reloader.Reload(context.WithoutCancel(c.ctx), "asked for over HTTP"); err != nil {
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
