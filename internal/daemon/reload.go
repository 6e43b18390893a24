package daemon

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/yarn-authzd/authzd/internal/server"
	"github.com/yarn-authzd/authzd/policies"
	"github.com/yarn-authzd/authzd/policies/model"
)

// A reloader changes the live policy, and records each attempt.
type reloader struct {
	daemon *Daemon
	digest atomic.Pointer[string]
	status atomic.Pointer[server.ReloadStatus]

	mu        sync.Mutex
	files     []model.Source    // as last loaded
	scheduler map[string]string // nil until a ResourceManager sends its own
}

func newReloader(d *Daemon, policy *model.Policy) *reloader {
	r, now := &reloader{daemon: d, files: policy.Sources}, time.Now().UTC()
	r.digest.Store(new(""))
	r.status.Store(&server.ReloadStatus{Loaded: now, Tried: now, Cause: "start", Succeeded: 1})
	return r
}

func (r *reloader) SchedulerDigest() string     { return *r.digest.Load() }
func (r *reloader) Status() server.ReloadStatus { return *r.status.Load() }

func (r *reloader) Reload(ctx context.Context, cause string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var policy *model.Policy
	files, err := policies.Read(r.daemon.settings.Policy...)
	if err == nil {
		policy, err = build(files, r.scheduler)
	}
	if err = r.apply(ctx, cause, policy, err); err == nil {
		r.files = files
	}
	return err
}

func (r *reloader) SetScheduler(ctx context.Context, properties map[string]string, dryRun bool) (revision, digest string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	policy, err := build(r.files, properties)
	if !dryRun {
		err = r.apply(ctx, "the ResourceManager's scheduler configuration", policy, err)
	}
	if err != nil {
		return "", "", err
	}
	hash := sha256.New()
	_ = json.MarshalWrite(hash, properties, json.Deterministic(true)) // they came as JSON
	if digest = hex.EncodeToString(hash.Sum(nil)[:16]); !dryRun {
		r.scheduler = properties
		r.digest.Store(&digest)
	}
	return policy.Revision, digest, nil
}

func build(sources []model.Source, scheduler map[string]string) (_ *model.Policy, err error) {
	if scheduler != nil {
		if sources, err = policies.WithScheduler(sources, scheduler); err != nil {
			return nil, err
		}
	}
	return policies.Parse(sources)
}

// apply puts a policy in force, unless building it gave err. Its sources are
// stored first, so that no decision names a revision that the log lacks.
func (r *reloader) apply(ctx context.Context, cause string, policy *model.Policy, err error) error {
	d := r.daemon
	if err == nil {
		err = d.log.RecordReload(ctx, policy, cause, nil)
	}
	if err == nil {
		err = d.Pipeline.Reload(ctx, policy)
	}
	status := r.Status()
	status.Tried, status.Cause = time.Now().UTC(), cause
	if err == nil {
		status.Loaded, status.Error = status.Tried, ""
		status.Succeeded++
		d.logger.Info("the policy is loaded", "cause", cause, "revision", policy.Revision)
	} else {
		status.Error = err.Error()
		status.Failed++
		d.logger.Error("the policy was not loaded, and the old one still serves", "cause", cause, "error", err)
		_ = d.log.RecordReload(ctx, policy, cause, err) // the log tells of its own outage
	}
	r.status.Store(&status)
	return err
}
