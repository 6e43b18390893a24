package autoqueue

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/yarn-authzd/authzd/entity"
)

// A Manager is a host's record of its auto-created leaves: the applications in
// each, and the capacity that each holds. Its zero value is ready to use, and
// it is safe for concurrent use.
type Manager struct {
	mu      sync.Mutex
	parents map[string]*parent
	apps    map[string]application
}

type application struct {
	leaf      *leaf
	submitted time.Time
}

// Add records that an application is in a queue, and so has left any other.
// Call it with the Placement of each allowed submission and move. It reports
// whether the queue is a new leaf, which starts with no capacity.
func (m *Manager) Add(id string, placement entity.Placement, submitted time.Time) (created bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.remove(id)
	if !placement.Created {
		return false
	}
	if m.parents == nil {
		m.parents, m.apps = map[string]*parent{}, map[string]application{}
	}
	p := m.parents[placement.Parent]
	if p == nil {
		p = &parent{leaves: map[string]*leaf{}}
		m.parents[placement.Parent] = p
	}
	path := placement.Parent + "." + placement.Queue
	l, exists := p.leaves[path]
	if !exists {
		l = &leaf{path: path, parent: p}
		p.leaves[path] = l
	}
	submitted = submitted.Round(0) // one clock for all, so that the order is total
	l.add(submitted)
	m.apps[id] = application{leaf: l, submitted: submitted}
	return !exists
}

// Remove records that an application has ended.
func (m *Manager) Remove(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.remove(id)
}

func (m *Manager) remove(id string) {
	if app, known := m.apps[id]; known {
		delete(m.apps, id)
		app.leaf.remove(app.submitted)
	}
}

// RemoveParent drops a parent and its leaves, as when a new policy no longer
// creates queues there.
func (m *Manager) RemoveParent(path string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p := m.parents[path]; p != nil {
		maps.DeleteFunc(m.apps, func(_ string, app application) bool { return app.leaf.parent == p })
		// The count goes on, so that an old answer stays stale if the parent comes back.
		*p = parent{version: p.version + 1, leaves: map[string]*leaf{}}
	}
}

// Parents returns the full paths of the parents that have leaves, sorted.
func (m *Manager) Parents() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.parents)), func(path string) bool { return len(m.parents[path].leaves) == 0 })
}

// Capacity returns the percentage of its parent that a leaf holds for a node label.
func (m *Manager) Capacity(queue, label string) float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p := m.parents[parentOf(queue)]; p != nil && p.leaves[queue] != nil {
		return p.leaves[queue].capacity[label]
	}
	return 0
}

// Snapshot returns a parent's state, for the entitlement policy. It leaves out
// the leaves with neither work nor capacity.
func (m *Manager) Snapshot(parent string) entity.Snapshot {
	snapshot, _ := m.snapshot(parent, math.MaxInt)
	for i := range snapshot.Leaves {
		snapshot.Leaves[i].Capacity = maps.Clone(snapshot.Leaves[i].Capacity)
	}
	return snapshot
}

// snapshot has the leaves with capacity and then the head of the line, and
// reports whether more wait behind that.
func (m *Manager) snapshot(path string, head int) (_ entity.Snapshot, more bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.parents[path]
	if p == nil {
		return entity.Snapshot{Parent: path}, false
	}
	return entity.Snapshot{Parent: path, Version: p.version, Leaves: p.states(p.line[:min(head, len(p.line))])}, head < len(p.line)
}

// Apply makes all of the changes, or returns an ErrStale or an ErrBadChanges
// and makes none.
func (m *Manager) Apply(e entity.Entitlements) error {
	if len(e.Changes) == 0 {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.parents[e.Parent]
	switch {
	case p == nil:
		return fmt.Errorf("%w: %.200q has no auto-created leaves", ErrBadChanges, e.Parent)
	case p.version != e.Version:
		return fmt.Errorf("%w: %s is at version %d, not %d", ErrStale, e.Parent, p.version, e.Version)
	}
	var newcomers []*leaf
	named := make(map[*leaf]bool, len(e.Changes))
	for _, c := range e.Changes {
		if l := p.leaves[c.Queue]; l != nil && !l.holds() && !named[l] {
			named[l], newcomers = true, append(newcomers, l)
		}
	}
	if err := CheckChanges(entity.Snapshot{Parent: e.Parent, Leaves: p.states(newcomers)}, e.Changes); err != nil {
		return err
	}
	p.apply(e.Changes, newcomers)
	return nil
}
