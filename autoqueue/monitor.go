package autoqueue

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/entity"
)

// An Entitler answers snapshots. The admission pipeline is one, embedded or as
// a plugin. It must not change the snapshot.
type Entitler interface {
	Entitlements(ctx context.Context, snapshot entity.Snapshot) (entity.Entitlements, error)
}

const (
	// staleTries is how often one round asks about a parent that keeps changing.
	staleTries = 3
	// headOfLine is more waiting leaves than most rounds have room for.
	headOfLine = 32
)

// Rebalance is one round of the monitor: it asks about each parent and applies
// the answer. It returns the changes that it made, also when some parent fails.
func (m *Manager) Rebalance(ctx context.Context, entitler Entitler) ([]entity.QueueEntitlementChange, error) {
	var applied []entity.QueueEntitlementChange
	var failures []error
	for _, parent := range m.Parents() {
		changes, err := m.rebalance(ctx, entitler, parent)
		for try := 1; try < staleTries && errors.Is(err, ErrStale); try++ {
			changes, err = m.rebalance(ctx, entitler, parent)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", parent, err))
			continue
		}
		applied = append(applied, changes...)
	}
	return applied, errors.Join(failures...)
}

// rebalance shows the policy only the head of a long line. If the last of
// those gets nothing, then neither would any behind it.
func (m *Manager) rebalance(ctx context.Context, entitler Entitler, parent string) ([]entity.QueueEntitlementChange, error) {
	for head := headOfLine; ; head = math.MaxInt {
		snapshot, more := m.snapshot(parent, head)
		if len(snapshot.Leaves) == 0 {
			return nil, nil
		}
		last := snapshot.Leaves[len(snapshot.Leaves)-1].Queue
		answer, err := entitler.Entitlements(ctx, snapshot)
		if err != nil {
			return nil, err
		}
		if !more || !slices.ContainsFunc(answer.Changes, func(c entity.QueueEntitlementChange) bool { return c.Queue == last }) {
			return answer.Changes, m.Apply(answer)
		}
	}
}

// Monitor calls Rebalance at every interval until ctx ends, and reports each
// round that changed something or failed. The host resizes its queues there.
func (m *Manager) Monitor(ctx context.Context, entitler Entitler, interval time.Duration, report func([]entity.QueueEntitlementChange, error)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if changes, err := m.Rebalance(ctx, entitler); len(changes) > 0 || err != nil && ctx.Err() == nil {
			report(changes, err)
		}
	}
}
