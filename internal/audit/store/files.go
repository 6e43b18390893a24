package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// sqliteFiles are the three files of an open SQLite database. SQLite goes on
// writing to a file that was removed or moved away, and reports no error. So
// each commit checks that the paths still lead to the files that are open.
type sqliteFiles struct {
	path string
	// readers is the pool that reads what this process writes, if there is one.
	readers *sql.DB

	mu     sync.Mutex
	opened map[string]fs.FileInfo // by path
	// replaced is why the files must be opened again. It stays until they are.
	replaced error
}

// remember notes which files are open, once db has opened them.
func (f *sqliteFiles) remember(ctx context.Context, db *sql.DB) error {
	// The first query is what opens the write-ahead log and its index.
	if _, err := db.ExecContext(ctx, `SELECT COUNT(*) FROM sqlite_schema`); err != nil {
		return err
	}
	opened := map[string]fs.FileInfo{}
	for _, path := range []string{f.path, f.path + "-wal", f.path + "-shm"} {
		if info, err := os.Stat(path); err == nil {
			opened[path] = info
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.opened, f.replaced = opened, nil
	return nil
}

func (f *sqliteFiles) check() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for path, before := range f.opened {
		now, err := os.Stat(path)
		switch {
		case f.replaced != nil:
		case err != nil || !os.SameFile(before, now):
			f.replaced = fmt.Errorf("%s was removed, moved or replaced while it was open", filepath.Base(path))
		case path == f.path && now.Size() < before.Size(): // SQLite never shrinks it
			f.replaced = fmt.Errorf("%s was truncated while it was open", filepath.Base(path))
		default:
			f.opened[path] = now
		}
	}
	return f.replaced
}

// isOpen reports whether a path still leads to the file that was opened by it.
func (f *sqliteFiles) isOpen(path string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	now, err := os.Stat(path)
	return err == nil && os.SameFile(f.opened[path], now)
}

// CheckFiles returns an error once SQLite's files are no longer the ones at its
// path. For PostgreSQL it returns nil.
func (d *DB) CheckFiles() error {
	if d.files == nil {
		return nil
	}
	return d.files.check()
}

// Reopen does nothing unless CheckFiles fails. It then saves what the open files
// hold, and opens those at the path. The note tells an operator what it did.
func (d *DB) Reopen(ctx context.Context) (note string, err error) {
	if d.CheckFiles() == nil {
		return "", nil
	}
	f := d.files
	if f.readers != nil {
		if err := closeConnections(ctx, f.readers); err != nil {
			return "", err
		}
	}

	// The latest records are only in the write-ahead log. A checkpoint puts them in
	// the main file, wherever that is now.
	var busy, frames, copied int
	err = d.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &frames, &copied)
	if err == nil && busy != 0 {
		err = errors.New("another process is reading it")
	}
	if err != nil && f.isOpen(f.path) {
		return "", fmt.Errorf("saving the write-ahead log of %s: %w", f.path, err)
	}
	rescued := f.path + ".rescued"
	defer os.Remove(rescued)
	if _, err := os.Stat(f.path); errors.Is(err, fs.ErrNotExist) {
		note = filepath.Base(f.path) + " was restored from the file that was still open"
		if err := copyTo(ctx, d.DB, rescued); err != nil {
			note = fmt.Sprintf("%s could not be restored from the file that was still open (%v)", filepath.Base(f.path), err)
		}
	}

	// SQLite would apply a log that is left behind to whatever database it finds.
	stale := map[string]bool{f.path + "-wal": f.isOpen(f.path + "-wal"), f.path + "-shm": f.isOpen(f.path + "-shm")}
	if err := closeConnections(ctx, d.DB); err != nil {
		return note, err
	}
	for path, remove := range stale {
		if remove {
			_ = os.Remove(path) // closing may have removed it
		}
	}
	if _, err := os.Stat(rescued); err == nil {
		if err := os.Rename(rescued, f.path); err != nil {
			return note, err
		}
	}
	limitConnections(d.DB, false)
	if f.readers != nil {
		limitConnections(f.readers, true)
	}
	return note, f.prepareForWriting(ctx, d.DB)
}

// copyTo leaves no file unless it holds the whole database.
func copyTo(ctx context.Context, db *sql.DB, path string) error {
	err := os.WriteFile(path, nil, 0o600)
	if err == nil {
		_, err = db.ExecContext(ctx, `VACUUM INTO ?`, path)
	}
	if err != nil {
		_ = os.Remove(path) // it may not exist
	}
	return err
}

// closeConnections waits until a pool has no connection left.
func closeConnections(ctx context.Context, db *sql.DB) error {
	db.SetMaxIdleConns(0)
	for db.Stats().OpenConnections > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}
