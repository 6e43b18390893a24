package autoqueue

import (
	"fmt"
	"maps"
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
	leaves  map[string]*leaf
	apps    map[string]application
}

type parent struct {
	// version counts the changes that could make an answer wrong. Others don't
	// count, or a busy parent's snapshot would always be stale.
	version uint64
	leaves  []*leaf
	// latest is the latest submission so far. Work that comes after it joins
	// the end of the line.
	latest time.Time
}

type leaf struct {
	path      string
	parent    *parent
	submitted []time.Time // one for each application, oldest first
	capacity  map[string]float64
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
	path := placement.Parent + "." + placement.Queue
	l, exists := m.leaves[path]
	if !exists {
		l = m.create(placement.Parent, path)
	}
	at, _ := slices.BinarySearchFunc(l.submitted, submitted, time.Time.Compare)
	l.submitted = slices.Insert(l.submitted, at, submitted)
	p := l.parent
	if at == 0 && (len(l.capacity) > 0 || !submitted.After(p.latest)) {
		p.version++
	}
	if submitted.After(p.latest) {
		p.latest = submitted
	}
	m.apps[id] = application{leaf: l, submitted: submitted}
	return !exists
}

func (m *Manager) create(parentPath, path string) *leaf {
	if m.parents == nil {
		m.parents, m.leaves, m.apps = map[string]*parent{}, map[string]*leaf{}, map[string]application{}
	}
	p := m.parents[parentPath]
	if p == nil {
		p = &parent{}
		m.parents[parentPath] = p
	}
	l := &leaf{path: path, parent: p}
	m.leaves[path], p.leaves = l, append(p.leaves, l)
	return l
}

// Remove records that an application has ended.
func (m *Manager) Remove(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.remove(id)
}

func (m *Manager) remove(id string) {
	app, known := m.apps[id]
	if !known {
		return
	}
	delete(m.apps, id)
	l := app.leaf
	if at, _ := slices.BinarySearchFunc(l.submitted, app.submitted, time.Time.Compare); at > 0 {
		l.submitted = slices.Delete(l.submitted, at, at+1)
		return
	}
	// A leaf that holds capacity keeps it while it has work, however young.
	if l.submitted = l.submitted[1:]; len(l.submitted) == 0 || len(l.capacity) == 0 {
		l.parent.version++
	}
}

// RemoveParent drops a parent and its leaves, as when a new policy no longer
// creates queues there.
func (m *Manager) RemoveParent(path string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.parents[path]
	if p == nil {
		return
	}
	maps.DeleteFunc(m.apps, func(_ string, app application) bool { return app.leaf.parent == p })
	for _, l := range p.leaves {
		delete(m.leaves, l.path)
	}
	// The count goes on, so that an old answer stays stale if the parent comes back.
	p.leaves, p.version = nil, p.version+1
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
	if l := m.leaves[queue]; l != nil {
		return l.capacity[label]
	}
	return 0
}

// Snapshot returns a parent's state, for the entitlement policy. It leaves out
// the leaves with neither work nor capacity, which in time are most.
func (m *Manager) Snapshot(parent string) entity.Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.snapshot(parent, func(l *leaf) bool { return len(l.submitted) > 0 || len(l.capacity) > 0 })
}

func (m *Manager) snapshot(path string, include func(*leaf) bool) entity.Snapshot {
	snapshot := entity.Snapshot{Parent: path}
	p := m.parents[path]
	if p == nil {
		return snapshot
	}
	snapshot.Version = p.version
	var included []*leaf
	for _, l := range p.leaves {
		if include(l) {
			included = append(included, l)
		}
	}
	snapshot.Leaves = make([]entity.LeafState, 0, len(included))
	for _, l := range included {
		state := entity.LeafState{Queue: l.path, Applications: len(l.submitted)}
		if len(l.submitted) > 0 {
			state.OldestSubmittedAt = l.submitted[0]
		}
		if len(l.capacity) > 0 {
			state.Capacity = maps.Clone(l.capacity)
		}
		snapshot.Leaves = append(snapshot.Leaves, state)
	}
	return snapshot
}

// Apply makes all of the changes, or returns an ErrStale or an ErrBadChanges
// and makes none.
func (m *Manager) Apply(e entity.Entitlements) error {
	if len(e.Changes) == 0 {
		return nil
	}
	named := make(map[string]bool, len(e.Changes))
	for _, c := range e.Changes {
		named[c.Queue] = true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.snapshot(e.Parent, func(l *leaf) bool { return len(l.capacity) > 0 || named[l.path] })
	if now.Version != e.Version {
		return fmt.Errorf("%w: %s is at version %d, not %d", ErrStale, e.Parent, now.Version, e.Version)
	}
	if err := CheckChanges(now, e.Changes); err != nil {
		return err
	}
	for _, c := range e.Changes {
		switch l := m.leaves[c.Queue]; {
		case c.Capacity == 0:
			delete(l.capacity, c.Label)
		case l.capacity == nil:
			l.capacity = map[string]float64{c.Label: c.Capacity}
		default:
			l.capacity[c.Label] = c.Capacity
		}
	}
	m.parents[e.Parent].version++
	return nil
}
