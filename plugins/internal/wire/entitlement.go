package wire

import "github.com/yarn-authzd/authzd/entity"

// FromSnapshot returns the message for a snapshot.
func FromSnapshot(s *entity.Snapshot) *Snapshot {
	return &Snapshot{Parent: Text(s.Parent), Version: s.Version, Leaves: Each(s.Leaves, fromLeaf)}
}

func fromLeaf(l entity.LeafState) *LeafState {
	leaf := &LeafState{Queue: Text(l.Queue), Applications: int64(l.Applications), OldestSubmittedAt: fromTime(l.OldestSubmittedAt)}
	if len(l.Capacity) > 0 {
		leaf.Capacity = make(map[string]float64, len(l.Capacity))
		for label, capacity := range l.Capacity {
			leaf.Capacity[Text(label)] = capacity
		}
	}
	return leaf
}

// Entity returns the snapshot that the message holds.
func (s *Snapshot) Entity() entity.Snapshot {
	return entity.Snapshot{Parent: s.GetParent(), Version: s.GetVersion(), Leaves: Each(s.GetLeaves(), (*LeafState).entity)}
}

func (l *LeafState) entity() entity.LeafState {
	return entity.LeafState{Queue: l.Queue, Applications: int(l.Applications), OldestSubmittedAt: toTime(l.OldestSubmittedAt), Capacity: l.Capacity}
}

// FromChange returns the message for a change.
func FromChange(c entity.QueueEntitlementChange) *QueueEntitlementChange {
	return &QueueEntitlementChange{Queue: Text(c.Queue), Label: Text(c.Label), Capacity: c.Capacity, MaximumCapacity: c.MaximumCapacity}
}

// Entity returns the change that the message holds.
func (c *QueueEntitlementChange) Entity() entity.QueueEntitlementChange {
	return entity.QueueEntitlementChange{Queue: c.Queue, Label: c.Label, Capacity: c.Capacity, MaximumCapacity: c.MaximumCapacity}
}
