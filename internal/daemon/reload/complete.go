package reload

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fsnotify/fsnotify"

	"github.com/yarn-authzd/authzd/policies/model"
)

// checkComplete holds a change that nobody asked to load to one rule: each
// changed file must be known to be complete, because it was renamed into place
// or marks its own end. What the change does to the policy plays no part.
//
// The error is about the policy's own files, and the map about each delegated folder's.
func (m *Manager) checkComplete(found reading) (map[string]error, error) {
	const advice = "so the change waits for an explicit reload: SIGHUP, or POST /v1/reload"
	now, faults := found.snapshot, map[string]error{}
	add := func(path, format string, args ...any) {
		if folder := found.folderOf(path); faults[folder] == nil {
			faults[folder] = fmt.Errorf(format, args...)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(now.files)) {
		before, after := m.trusted.files[path], now.files[path]
		unchanged := before != nil && before.sum == after.sum
		if !unchanged && !after.marksEnd && !m.renamedIntoPlace(before, after) {
			add(path, "%s was written in place and may be incomplete, %s. A file loads by itself if it is renamed into place, or if its last line is %q",
				filepath.Base(path), advice, endMark)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(m.trusted.files)) {
		if (node{path: path}).stat() == nil && !m.linkWasSwapped(m.trusted.files[path]) {
			add(path, "%s is gone and may be about to be written again, %s", filepath.Base(path), advice)
		}
	}
	own := faults[""]
	delete(faults, "")
	return faults, own
}

// folderOf names the innermost delegated folder that holds a path, or is "".
func (r reading) folderOf(path string) string {
	for _, folder := range slices.Backward(r.folders) {
		if model.InFolder(path, folder.Path) {
			return folder.Name
		}
	}
	return ""
}

// trustedExcept returns the reading's snapshot, with the files of some folders as they were before.
func (r reading) trustedExcept(folders map[string]error, before *snapshot) *snapshot {
	trusted := &snapshot{states: maps.Clone(r.snapshot.states), files: maps.Clone(r.snapshot.files)}
	maps.DeleteFunc(trusted.files, func(path string, _ *file) bool { return folders[r.folderOf(path)] != nil })
	for path, f := range before.files {
		if folders[r.folderOf(path)] != nil {
			trusted.files[path] = f
		}
	}
	return trusted
}

// renamedIntoPlace is given nil for the earlier state of a new file.
func (m *Manager) renamedIntoPlace(before, after *file) bool {
	seen := m.writes.about(after)
	switch {
	case seen.written:
		return false
	case m.linkWasSwapped(after):
		return true
	case seen.folderReplaced || after.info.Size() == 0:
		return false
	default:
		// A change that was made on another machine, as over NFS, has no events.
		return seen.created || before == nil || !os.SameFile(before.info, after.info)
	}
}

// linkWasSwapped reports whether a symbolic link on the way to a file has been replaced.
func (m *Manager) linkWasSwapped(f *file) bool {
	for link := range f.links {
		before, now := m.trusted.states[link], link.stat()
		if before != nil && now != nil && !sameState(before, now) {
			return true
		}
	}
	return false
}

// A writeLog follows what the operating system reports of the policy's folders.
// A look at a new file can't tell whether it was renamed there or written there.
// A nil writeLog has seen nothing.
type writeLog struct {
	watcher *fsnotify.Watcher
	logger  *slog.Logger
	ended   chan struct{}

	mu       sync.Mutex
	followed map[string]bool
	// written has the files that were written under their present name.
	written map[string]os.FileInfo
	// Since the last reset, created has the names that appeared, and removed the followed folders that went.
	created, removed map[string]bool
}

func newWriteLog(logger *slog.Logger) *writeLog {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		logger.Warn(noEvents, "error", err)
		return nil
	}
	w := &writeLog{watcher: watcher, logger: logger, ended: make(chan struct{}), written: map[string]os.FileInfo{}}
	w.reset()
	go w.run()
	return w
}

const noEvents = "writes to the policy's files can't be followed, so a new file counts as renamed into place"

func (w *writeLog) run() {
	defer close(w.ended)
	for {
		select {
		case event, open := <-w.watcher.Events:
			if !open {
				return
			}
			w.note(event)
		case err, open := <-w.watcher.Errors:
			if !open {
				return
			}
			w.logger.Warn(noEvents, "error", err)
		}
	}
}

func (w *writeLog) note(event fsnotify.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case event.Has(fsnotify.Write):
		w.written[event.Name] = node{path: event.Name}.stat()
	case event.Has(fsnotify.Create):
		delete(w.written, event.Name)
		w.created[event.Name] = true
	case event.Has(fsnotify.Remove), event.Has(fsnotify.Rename):
		delete(w.written, event.Name)
		delete(w.created, event.Name)
		if w.followed[event.Name] {
			w.removed[event.Name] = true
		}
	}
}

// fileEvents is what a writeLog has seen of one file.
type fileEvents struct{ written, created, folderReplaced bool }

func (w *writeLog) about(f *file) fileEvents {
	if w == nil {
		return fileEvents{}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	written := w.written[f.realPath]
	return fileEvents{
		written:        written != nil && os.SameFile(written, f.info),
		created:        w.created[f.realPath],
		folderReplaced: w.removed[filepath.Dir(f.realPath)],
	}
}

// reset forgets the names that have appeared or gone. Writes are kept, since one may be under way.
func (w *writeLog) reset() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.created, w.removed = map[string]bool{}, map[string]bool{}
}

// follow replaces the set of folders that are followed.
func (w *writeLog) follow(folders map[string]bool) {
	if w == nil {
		return
	}
	w.mu.Lock()
	w.followed = folders
	w.mu.Unlock()
	for _, folder := range w.watcher.WatchList() {
		if !folders[folder] {
			_ = w.watcher.Remove(folder) // it may be gone
		}
	}
	for folder := range folders {
		if err := w.watcher.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			w.logger.Warn(noEvents, "folder", folder, "error", err)
		}
	}
}

func (w *writeLog) close() {
	if w != nil {
		_ = w.watcher.Close()
		<-w.ended
	}
}
