package entity

import "time"

// A Snapshot is a host's view of one parent and its auto-created leaves, from
// which the entitlement policy works out who gets capacity.
type Snapshot struct {
	Parent string `json:"parent"`
	// Version is the host's count of changes to the parent. It comes back with
	// the answer, so that the host can tell a stale one.
	Version uint64      `json:"version"`
	Leaves  []LeafState `json:"leaves"`
}

// LeafState is one auto-created leaf in a Snapshot.
type LeafState struct {
	Queue string `json:"queue"` // the full path
	// Applications counts those pending or running.
	Applications int `json:"applications"`
	// OldestSubmittedAt is when the oldest of them was submitted.
	OldestSubmittedAt time.Time `json:"oldest_submitted_at,omitzero"`
	// Capacity is the percentage of the parent that the leaf holds now, for
	// each node label. The default partition's label is "".
	Capacity map[string]float64 `json:"capacity,omitempty"`
}

// A QueueEntitlementChange sets a leaf's share of its parent, in percent, for
// one node label.
type QueueEntitlementChange struct {
	Queue           string  `json:"queue"`
	Label           string  `json:"label"`
	Capacity        float64 `json:"capacity"`
	MaximumCapacity float64 `json:"maximum_capacity"`
}

// Entitlements answers a Snapshot. A host applies all its changes or none.
type Entitlements struct {
	Parent   string                   `json:"parent"`
	Version  uint64                   `json:"version"`
	Revision string                   `json:"revision"`
	Changes  []QueueEntitlementChange `json:"changes"`
}
