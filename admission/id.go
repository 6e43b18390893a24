package admission

import "github.com/google/uuid"

// newID returns a version 7 UUID. Those sort by time, which keeps an index of
// them cheap to add to.
func newID() string {
	return uuid.Must(uuid.NewV7()).String() // crypto/rand never fails
}
