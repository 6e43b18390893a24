package reload

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

// startFetchTimeout is how long a start waits for the bundle server, if it has a bundle to go on with.
const startFetchTimeout = 2 * time.Second

// Start gives the host its first policy, by settings that pass Check. If the
// files don't load, that is the last good revision in the state folder, so that
// a bad file and a restart are not an outage.
func Start(ctx context.Context, settings Settings, state string, host Host, logger *slog.Logger) (*Manager, error) {
	const cause = "start"
	m := &Manager{settings: settings, state: state, host: host, logger: logger}
	m.digest.Store(new(""))
	if settings.BundleURL != "" {
		m.poller = newPoller(settings, state)
	}
	fresh := m.fetchAtStart(ctx)
	defer fresh.discard()
	found := m.read(fresh)
	m.latest, m.trusted = found, found.snapshot

	first, failure, err := m.firstRevision(ctx, found, fresh)
	if err != nil {
		return nil, err
	}
	if err := m.apply(ctx, fromFiles, cause, first); err != nil {
		return nil, err
	}
	if failure != nil {
		m.refused(ctx, fromFiles, nil, cause, fmt.Errorf("%w\nthe last good revision, %s, is used instead", failure, first.policy.Revision))
		m.retry.postpone(longestRetryOfBadFiles)
	} else {
		m.loaded(found, fresh)
	}
	m.publish()
	return m, nil
}

func (m *Manager) fetchAtStart(ctx context.Context) *download {
	if m.poller != nil && m.poller.hasBundle() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, startFetchTimeout)
		defer cancel()
	}
	return m.fetchOrKeep(ctx)
}

// firstRevision builds what was read. If that fails, it returns the last good
// revision and the failure, or an error if there is none.
func (m *Manager) firstRevision(ctx context.Context, found reading, fresh *download) (first revision, failure, err error) {
	kept, keptErr := m.loadLastGood()
	var lastGood revision
	if kept != nil {
		lastGood = *kept
	}
	failure = found.err
	if failure == nil {
		failure = fresh.checkOrder()
	}
	if failure == nil {
		first, failure = found.settle(nil, lastGood.files, nil, ownTests(ctx))
		// The YAML may name queues that only the ResourceManager's own store has.
		if lastGood.scheduler != nil && (failure != nil || len(first.held) > 0) {
			second, err := found.settle(lastGood.scheduler, lastGood.files, nil, ownTests(ctx))
			if err == nil && (failure != nil || len(second.held) < len(first.held)) {
				first, failure = second, nil
			}
		}
	}
	switch {
	case failure == nil:
		return first, nil, nil
	case kept == nil:
		return revision{}, nil, errors.Join(failure, keptErr)
	case kept.build() != nil:
		return revision{}, nil, failure
	default:
		return *kept, failure, nil
	}
}
