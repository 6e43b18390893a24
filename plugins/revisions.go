package plugins

import (
	"context"
	"fmt"
	"sync"
)

// Revisions keeps what a provider made of each live revision. Its zero value
// is ready to use, and embedding it gives a provider its Release method.
type Revisions[T any] struct {
	live sync.Map
}

// Keep stores the value for a revision.
func (r *Revisions[T]) Keep(revisionID string, value T) {
	r.live.Store(revisionID, value)
}

// Get returns the value for a revision, or an ErrUnknownRevision.
func (r *Revisions[T]) Get(revisionID string) (T, error) {
	stored, _ := r.live.Load(revisionID)
	value, ok := stored.(T)
	if !ok {
		return value, fmt.Errorf("%w %q", ErrUnknownRevision, revisionID)
	}
	return value, nil
}

// Release forgets a revision.
func (r *Revisions[T]) Release(_ context.Context, revisionID string) error {
	r.live.Delete(revisionID)
	return nil
}
