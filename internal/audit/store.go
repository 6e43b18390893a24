package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/jackc/pgx/v5/pgconn"
)

// A Store reads a log. It changes nothing in it, and may be used while daemons
// append.
type Store struct {
	db *database
}

// OpenStore opens a log that a daemon has made.
func OpenStore(ctx context.Context, location Location) (*Store, error) {
	if _, err := os.Stat(location.file()); location.PostgresURL == "" && errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no audit log in %s: give the daemon's --state, or its --audit-url if it uses PostgreSQL", location.Dir)
	}
	db, err := location.open(true)
	if err != nil {
		return nil, err
	}
	version, err := schemaVersion(ctx, db, len(migrations))
	if missing, ok := errors.AsType[*pgconn.PgError](err); ok && missing.Code == "42P01" {
		err = errors.New("no daemon has written to it yet")
	}
	if lacksFiles(err) {
		err = fmt.Errorf("%w: SQLite must read it, and open or create its -wal and -shm files. "+
			"Run this as the daemon's user, or copy the folder to where you may write", err)
	}
	if err == nil && version < len(migrations) {
		err = fmt.Errorf("its schema is version %d: start this version's daemon on it once, to migrate it", version)
	}
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("audit store %s: %w", db.name, err)
	}
	return &Store{db}, nil
}

// Close releases the store's connections.
func (s *Store) Close() error { return s.db.Close() }
