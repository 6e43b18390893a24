package reload

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/internal/engine/bundles"
	"github.com/yarn-authzd/authzd/policies/hadoop"
	"github.com/yarn-authzd/authzd/policies/model"
)

// Status tells how the policy last changed, and what is not in force.
type Status struct {
	// Loaded is when the live revision took over.
	Loaded time.Time `json:"loaded"`
	// Tried and Cause tell of the latest attempt.
	Tried time.Time `json:"tried"`
	Cause string    `json:"cause"`
	// Error says why a change has not taken over. It stays until one from the same origin does.
	Error     string `json:"error,omitempty"`
	Succeeded int64  `json:"succeeded"`
	Failed    int64  `json:"failed"`
	// FilesDiffer names the files that say something other than what is in force.
	FilesDiffer []string `json:"files_differ,omitempty"`
	// Held are the delegated folders whose files are not in force. Error tells of them too.
	Held []HeldFolder `json:"held,omitempty"`
	// Bundles are those in force.
	Bundles []bundles.Provenance `json:"bundles,omitempty"`
}

// An origin is where a change comes from. Each has an alarm of its own, so that
// a success of one does not hide the failure of another.
type origin int

const (
	fromFiles origin = iota
	fromBundleServer
	fromScheduler
	origins
)

// Status never waits for a reload.
func (m *Manager) Status() Status { return *m.status.Load() }

// publish makes the manager's state visible to Status.
func (m *Manager) publish() {
	status := m.history
	status.Held = m.live.held
	failures := slices.Clone(m.alarms[:])
	for _, held := range status.Held {
		failures = append(failures, held.err())
	}
	if err := errors.Join(failures...); err != nil {
		status.Error = err.Error()
	}
	status.FilesDiffer = m.filesThatDiffer()
	status.Bundles = m.live.bundles
	m.status.Store(&status)
}

func (m *Manager) filesThatDiffer() []string {
	var names []string
	onDisk, scheduler := m.latest.files, m.live.scheduler
	switch {
	case m.latest.err != nil:
		names = filesAtFault(m.latest.err, m.settings.Paths)
	case scheduler == nil:
		names = changedSources(m.live.files, onDisk)
	default:
		names = append(changedOwnSources(m.live.files, onDisk), hadoop.FilesNotInForce(scheduler, onDisk)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// filesAtFault names the files of an error in reading these paths.
func filesAtFault(err error, paths []string) []string {
	faults, ok := errors.AsType[model.Errors](err)
	if !ok {
		return slices.Clone(paths)
	}
	names := make([]string, len(faults))
	for i, fault := range faults {
		names[i] = filepath.Base(fault.At.File)
	}
	return names
}

// changedSources names those that are new, changed or gone.
func changedSources(before, after []model.Source) []string {
	unmatched := map[string]model.Source{}
	for _, source := range before {
		unmatched[source.Name] = source
	}
	for _, source := range after {
		if unmatched[source.Name] == source {
			delete(unmatched, source.Name)
		} else {
			unmatched[source.Name] = source
		}
	}
	maps.DeleteFunc(unmatched, func(_ string, source model.Source) bool { return source.Kind == model.FolderStateSource })
	return slices.Collect(maps.Keys(unmatched))
}
