// Package reload is the one place where a daemon's policy changes: from its
// files, a bundle server or a ResourceManager. A policy that doesn't load, or
// fails its own tests, never takes over.
package reload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/yarn-authzd/authzd/internal/review/suite"
	"github.com/yarn-authzd/authzd/policies"
	"github.com/yarn-authzd/authzd/policies/model"
)

// A Host serves the policy.
type Host interface {
	// Apply puts a policy in force, or leaves the old one.
	Apply(ctx context.Context, policy *model.Policy, cause string) error
	// Refused is told of an attempt that failed. The policy may be nil.
	Refused(ctx context.Context, policy *model.Policy, cause string, err error)
}

// Status tells how the policy last changed.
type Status struct {
	// Loaded is when the live revision took over.
	Loaded time.Time `json:"loaded"`
	// Tried, Cause and Error tell of the latest attempt.
	Tried     time.Time `json:"tried"`
	Cause     string    `json:"cause"`
	Error     string    `json:"error,omitempty"`
	Succeeded int64     `json:"succeeded"`
	Failed    int64     `json:"failed"`
}

// A Manager changes a host's policy, one change at a time.
type Manager struct {
	settings Settings
	state    string
	host     Host
	logger   *slog.Logger
	poller   *poller // nil without a bundle URL

	digest atomic.Pointer[string]
	status atomic.Pointer[Status]

	mu   sync.Mutex
	live revision
	// read is the files as the latest attempt found them.
	read fingerprint
}

// A revision is a policy, and what it was made from.
type revision struct {
	policy *model.Policy
	files  []model.Source
	// bundled has the names of the files that came in a bundle.
	bundled map[string]bool
	// scheduler is nil until a ResourceManager sends its settings.
	scheduler map[string]string
}

func (r *revision) build() (err error) {
	sources := r.files
	if r.scheduler != nil {
		if sources, err = policies.WithScheduler(sources, r.scheduler); err != nil {
			return err
		}
	}
	r.policy, err = policies.Parse(sources)
	return err
}

func (r *revision) buildAndTest(ctx context.Context) error {
	if err := r.build(); err != nil {
		return err
	}
	return suite.Check(ctx, r.policy)
}

// SchedulerDigest is that of the ResourceManager's settings in force, or "".
func (m *Manager) SchedulerDigest() string { return *m.digest.Load() }

// Status never waits for a reload.
func (m *Manager) Status() Status { return *m.status.Load() }

// Reload reads the policy again, and takes it even if it drops a file or a deny.
func (m *Manager) Reload(ctx context.Context, cause string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reload(ctx, cause, m.fetchOrKeep(ctx), false)
}

// reload takes a bundle that has just come, if one has. A cautious reload is
// one that nobody asked for.
func (m *Manager) reload(ctx context.Context, cause string, fresh *download, cautious bool) error {
	defer fresh.discard()
	next := revision{scheduler: m.live.scheduler}
	err := m.readFiles(&next, fresh)
	if err == nil {
		err = next.buildAndTest(ctx)
	}
	if err == nil && cautious {
		if next.policy.Revision == m.live.policy.Revision && m.Status().Error == "" {
			fresh.keep(m.logger)
			return nil
		}
		err = checkNothingDropped(m.live, next)
	}
	if err = m.apply(ctx, cause, next, err); err == nil {
		fresh.keep(m.logger)
	}
	return err
}

func (m *Manager) readFiles(into *revision, fresh *download) (err error) {
	m.read, into.bundled = fingerprint{}, map[string]bool{}
	reader := policies.Reader{Visit: m.read.add, Unpacked: func(name string) { into.bundled[name] = true }}
	if m.settings.BundleKey != "" {
		// Each time, so that a reload takes a new key.
		m.read.add(m.settings.BundleKey)
		if reader.BundleKey, err = os.ReadFile(m.settings.BundleKey); err != nil {
			return fmt.Errorf("the bundle key: %w", err)
		}
	}
	paths := m.settings.Paths
	if m.poller != nil {
		bundle, err := m.poller.file(fresh)
		if err != nil {
			return err
		}
		defer m.read.forget(bundle) // the poller looks after it
		paths = append(slices.Clip(paths), bundle)
	}
	files, err := reader.Read(paths...)
	if err == nil {
		into.files = files
	}
	return err
}

// SetScheduler puts a ResourceManager's settings in place of Hadoop's files, or
// with dryRun only checks them. They are the cluster's truth, so a test of the
// policy that they break is reported and doesn't stop them.
func (m *Manager) SetScheduler(ctx context.Context, properties map[string]string, dryRun bool) (revisionID, digest string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	next := revision{files: m.live.files, bundled: m.live.bundled, scheduler: properties}
	if err = next.build(); !dryRun {
		err = m.apply(ctx, "the ResourceManager's scheduler configuration", next, err)
	}
	if err != nil {
		return "", "", err
	}
	hash := sha256.New()
	_ = json.MarshalWrite(hash, properties, json.Deterministic(true)) // they came as JSON
	if digest = hex.EncodeToString(hash.Sum(nil)[:16]); !dryRun {
		m.digest.Store(&digest)
		if err := suite.Check(ctx, next.policy); err != nil {
			m.logger.Warn("under the ResourceManager's configuration, the policy fails its tests", "error", err)
		}
	}
	return next.policy.Revision, digest, nil
}

// apply puts a revision in force, unless making it gave err.
func (m *Manager) apply(ctx context.Context, cause string, next revision, err error) error {
	if err == nil {
		err = m.host.Apply(ctx, next.policy, cause)
	}
	if err != nil {
		m.refused(ctx, next.policy, cause, err)
		return err
	}
	m.live = next
	m.saveLastGood()
	m.logger.Info("the policy is loaded", "cause", cause, "revision", next.policy.Revision)
	status, now := m.Status(), time.Now().UTC()
	m.status.Store(&Status{Loaded: now, Tried: now, Cause: cause, Succeeded: status.Succeeded + 1, Failed: status.Failed})
	return nil
}

func (m *Manager) refused(ctx context.Context, policy *model.Policy, cause string, err error) {
	if errors.Is(ctx.Err(), context.Canceled) && errors.Is(err, context.Canceled) {
		return // the daemon is stopping
	}
	if m.live.policy != nil { // or else the start fails, and says why
		m.logger.Error("the policy was not loaded, and the old one still serves", "cause", cause, "error", err)
	}
	m.host.Refused(ctx, policy, cause, err)
	status := m.Status()
	status.Tried, status.Cause, status.Error = time.Now().UTC(), cause, err.Error()
	status.Failed++
	m.status.Store(&status)
}

// Follow watches the files and polls for bundles, as the settings ask. Its stop
// returns once that has ended.
func (m *Manager) Follow() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var chores sync.WaitGroup
	if m.settings.Watch {
		chores.Go(func() { m.watch(ctx) })
	}
	if m.poller != nil {
		chores.Go(func() { m.poll(ctx) })
	}
	return func() {
		cancel()
		chores.Wait()
	}
}
