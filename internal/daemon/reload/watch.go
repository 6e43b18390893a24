package reload

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"time"
)

// Files are looked at, and not subscribed to. That is the same for an editor's
// rename, Kubernetes' swap of a symbolic link, a file that doesn't exist yet
// and NFS, and a policy has few files.
const (
	lookEvery = 250 * time.Millisecond
	// settleLooks is how many looks in a row must find no further change.
	settleLooks = 3
)

// A fingerprint is the state of some files and folders; nil for one that isn't there.
type fingerprint map[string]os.FileInfo

func (f fingerprint) add(path string) {
	f[path], _ = os.Stat(path)
}

func (f fingerprint) forget(path string) {
	absolute, _ := filepath.Abs(path)
	delete(f, absolute)
}

// again looks at the same paths.
func (f fingerprint) again() fingerprint {
	now := fingerprint{}
	for path := range f {
		now.add(path)
	}
	return now
}

func (f fingerprint) equal(other fingerprint) bool {
	return maps.EqualFunc(f, other, func(a, b os.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) && a.Mode() == b.Mode()
	})
}

func (m *Manager) watch(ctx context.Context) {
	var before fingerprint
	unchanged := 0
	for ticks := time.Tick(lookEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		m.mu.Lock()
		now := m.read.again()
		if unchanged++; !now.equal(before) {
			before, unchanged = now, 0
		}
		if unchanged >= settleLooks && !now.equal(m.read) {
			_ = m.reload(ctx, "a change of the files", nil, true) // it is logged and recorded
		}
		m.mu.Unlock()
	}
}
