// Package query searches and sums up the audit log.
package query

import (
	"context"

	"github.com/yarn-authzd/authzd/internal/audit/store"
)

// A Reader reads a log. It changes nothing in it, and may be used while daemons
// append.
type Reader struct {
	DB *store.DB
}

// Open opens a log that a daemon has made.
func Open(ctx context.Context, location store.Location) (*Reader, error) {
	db, err := store.OpenForReading(ctx, location)
	if err != nil {
		return nil, err
	}
	return NewReader(db), nil
}

// NewReader reads a database that is open already, and closes it with itself.
func NewReader(db *store.DB) *Reader {
	return &Reader{db}
}

// Close releases the store's connections.
func (s *Reader) Close() error { return s.DB.Close() }
