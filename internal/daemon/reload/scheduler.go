package reload

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/yarn-authzd/authzd/internal/format/wording"
	"github.com/yarn-authzd/authzd/policies"
	"github.com/yarn-authzd/authzd/policies/hadoop"
	"github.com/yarn-authzd/authzd/policies/model"
)

// A SchedulerChange is the settings that a ResourceManager has in force, or is about to.
type SchedulerChange struct {
	Properties map[string]string
	// Reload also reads the files again, so that all of the policy changes in one step.
	Reload bool
	// DryRun only checks the change.
	DryRun bool
}

// Accepted is the answer to a SchedulerChange.
type Accepted struct {
	Revision string `json:"revision"`
	// Digest covers the settings and Netgroups.
	Digest string `json:"digest"`
	// Netgroups are those that the policy may name. A host has to look up their members.
	Netgroups []string `json:"netgroups,omitempty"`
	// ReloadError says why the settings took over without the files.
	ReloadError string `json:"reload_error,omitempty"`
}

// SchedulerDigest is that of the ResourceManager's settings in force, or "".
func (m *Manager) SchedulerDigest() string { return *m.digest.Load() }

// SetScheduler puts a ResourceManager's settings in place of Hadoop's files.
// They are the cluster's truth, so they take over even if the files that were to
// go with them don't, and a test that they break is only reported.
func (m *Manager) SetScheduler(ctx context.Context, change SchedulerChange) (Accepted, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if change.DryRun {
		next, err := m.proposal(ctx, change)
		return next.accepted(), err
	}
	defer m.publish()
	var reloadErr error
	if change.Reload {
		reloadErr = m.refresh(ctx, change.Properties)
	}
	if !change.Reload || reloadErr != nil {
		if err := m.setSchedulerAlone(ctx, change.Properties); err != nil {
			return Accepted{}, err
		}
	}
	m.alarms[fromScheduler] = nil
	m.retry = backOff{} // files that failed may fit these settings
	m.schedulerSent = true
	m.publishDigest()
	accepted := m.live.accepted()
	if reloadErr != nil {
		accepted.ReloadError = reloadErr.Error()
	}
	return accepted, nil
}

// proposal builds the revision that a change would put in force.
func (m *Manager) proposal(ctx context.Context, change SchedulerChange) (revision, error) {
	if change.Reload {
		return m.refreshed(ctx, m.read(nil), change.Properties)
	}
	return m.live.with(change.Properties)
}

// with builds the revision again under other settings. No test stops that.
func (r *revision) with(scheduler map[string]string) (revision, error) {
	held := map[string]error{}
	for _, folder := range r.held {
		held[folder.Folder] = errors.New(folder.Error)
	}
	wanted := revision{files: r.files, bundles: r.bundles, notices: r.notices, scheduler: scheduler}
	return wanted.settle(r.files, held, func(*revision) error { return nil })
}

func (m *Manager) setSchedulerAlone(ctx context.Context, properties map[string]string) error {
	const cause = "the ResourceManager's scheduler configuration"
	next, err := m.live.with(properties)
	if err != nil {
		m.refused(ctx, fromScheduler, nil, cause, err)
		return err
	}
	if err := m.apply(ctx, fromScheduler, cause, next); err != nil {
		return err
	}
	m.warnOfFailingTests(ownTests(ctx)(&next))
	return nil
}

// refresh puts the settings and the files in force together.
func (m *Manager) refresh(ctx context.Context, properties map[string]string) error {
	const cause = "a refresh of the ResourceManager's queues"
	found := m.read(nil)
	m.sawFiles(found, true)
	next, err := m.refreshed(ctx, found, properties)
	if err != nil {
		m.refused(ctx, fromFiles, next.policy, cause, err)
		return err
	}
	if err := m.apply(ctx, fromFiles, cause, next); err != nil {
		return err
	}
	m.loaded(found, nil)
	return nil
}

// refreshed builds a reading under new settings. A failing test stops it only if
// files have changed that the ResourceManager does not read.
func (m *Manager) refreshed(ctx context.Context, found reading, properties map[string]string) (revision, error) {
	if found.err != nil {
		return revision{}, found.err
	}
	return found.settle(properties, m.live.files, nil, func(next *revision) error {
		err := ownTests(ctx)(next)
		if err != nil && (len(changedOwnSources(m.live.files, next.files)) > 0 || len(faultsByFolder(err, next.files)) > 0) {
			return err
		}
		m.warnOfFailingTests(err)
		return nil
	})
}

func (m *Manager) warnOfFailingTests(err error) {
	if err != nil {
		m.logger.Warn("under the ResourceManager's configuration, the policy fails its tests", "error", nameScheduler(err))
	}
}

// changedOwnSources is changedSources for the part of a policy that a ResourceManager's settings don't replace.
func changedOwnSources(before, after []model.Source) []string {
	if slices.Equal(before, after) {
		return nil
	}
	// With no settings there is no file of mapping rules to open, and so no error.
	before, _ = policies.WithScheduler(before, nil)
	after, _ = policies.WithScheduler(after, nil)
	return changedSources(before, after)
}

func (m *Manager) publishDigest() {
	if m.schedulerSent {
		m.digest.Store(new(m.live.accepted().Digest))
	}
}

func (r *revision) accepted() Accepted {
	if r.policy == nil {
		return Accepted{}
	}
	hash := sha256.New()
	_ = json.MarshalWrite(hash, r.scheduler, json.Deterministic(true)) // they came as JSON
	hash.Write([]byte(strings.Join(r.netgroups, " ")))
	return Accepted{Revision: r.policy.Revision, Digest: hex.EncodeToString(hash.Sum(nil)[:16]), Netgroups: r.netgroups}
}

var netgroupName = regexp.MustCompile(`\B@\w[\w.+-]*`)

// netgroupsIn lists the words that look like @netgroup. It searches the text,
// because Rego and its data can name one too. One too many costs the host only a look-up.
func netgroupsIn(sources []model.Source) []string {
	var names []string
	for _, source := range sources {
		for line := range strings.Lines(source.Content) {
			if strings.Contains(line, "@") && !strings.HasPrefix(strings.TrimSpace(line), "#") {
				names = append(names, netgroupName.FindAllString(line, -1)...)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

var schedulerPosition = regexp.MustCompile(`(?m)(^|[ (])` + hadoop.ResourceManagerSource + `(:\d+)+`)

// nameScheduler rewords an error that cites a setting which no file holds, since
// there is no line that an operator could open.
func nameScheduler(err error) error {
	if err == nil || !schedulerPosition.MatchString(err.Error()) {
		return err
	}
	return errors.New(withSchedulerNamed(err.Error()))
}

func withSchedulerNamed(message string) string {
	return schedulerPosition.ReplaceAllString(message, "${1}"+wording.ResourceManager)
}
