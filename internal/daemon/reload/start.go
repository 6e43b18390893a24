package reload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/yarn-authzd/authzd/internal/daemon/statedir"
	"github.com/yarn-authzd/authzd/policies/model"
)

const (
	lastGoodFile   = "last-good-policy.json"
	lastGoodFormat = 1
)

// lastGood is the latest revision that served, as the state folder keeps it.
type lastGood struct {
	Format int `json:"format"`
	// From is the paths and the URL that it came from.
	From      []string          `json:"from"`
	Files     []model.Source    `json:"files"`
	Scheduler map[string]string `json:"scheduler,omitzero"`
}

// Start gives the host its first policy, by settings that pass Check. If the files don't load, that is the
// last good revision in the state folder, so that a bad file and a restart are
// not an outage.
func Start(ctx context.Context, settings Settings, state string, host Host, logger *slog.Logger) (*Manager, error) {
	m := &Manager{settings: settings, state: state, host: host, logger: logger}
	m.digest.Store(new(""))
	m.status.Store(&Status{})
	if settings.BundleURL != "" {
		m.poller = newPoller(settings, state)
	}

	fresh := m.fetchOrKeep(ctx)
	defer fresh.discard()
	var first revision
	failure := m.readFiles(&first, fresh)
	if failure == nil {
		failure = first.buildAndTest(ctx)
	}
	if failure != nil {
		kept, err := m.loadLastGood()
		if kept == nil {
			return nil, errors.Join(failure, err)
		}
		// The YAML may name queues that only the ResourceManager's own store has.
		if first.scheduler = kept.scheduler; first.files != nil && first.scheduler != nil && first.buildAndTest(ctx) == nil {
			failure = nil
		} else if first = *kept; first.build() != nil {
			return nil, failure
		}
	}

	if err := m.apply(ctx, "start", first, nil); err != nil {
		return nil, err
	}
	if failure != nil {
		m.refused(ctx, nil, "start", fmt.Errorf("%w\nthe last good revision, %s, serves instead", failure, first.policy.Revision))
	} else {
		fresh.keep(logger)
	}
	return m, nil
}

func (m *Manager) origin() []string {
	var from []string
	for _, path := range m.settings.Paths {
		absolute, _ := filepath.Abs(path) // reading it has worked, or will say why not
		from = append(from, absolute)
	}
	if m.poller != nil {
		from = append(from, m.poller.name)
	}
	return from
}

// loadLastGood returns nil if the daemon was last given other paths: whoever
// changed them is there to read the error, and didn't mean the old policy.
func (m *Manager) loadLastGood() (*revision, error) {
	path := filepath.Join(m.state, lastGoodFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var kept lastGood
	if err == nil {
		err = json.Unmarshal(content, &kept)
	}
	switch {
	case kept.Format > lastGoodFormat:
		return nil, fmt.Errorf("%s has format %d, and this authzd reads up to %d; upgrade authzd", path, kept.Format, lastGoodFormat)
	case err != nil:
		return nil, fmt.Errorf("the last good revision, in %s, can't be read: %w", path, err)
	case !slices.Equal(kept.From, m.origin()):
		return nil, nil
	default:
		return &revision{files: kept.Files, scheduler: kept.Scheduler}, nil
	}
}

func (m *Manager) saveLastGood() {
	kept := lastGood{Format: lastGoodFormat, From: m.origin(), Files: m.live.files, Scheduler: m.live.scheduler}
	content, err := json.Marshal(kept, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		err = statedir.WriteFile(filepath.Join(m.state, lastGoodFile), content)
	}
	if err != nil {
		// An older revision must not come back in this one's place.
		_ = os.Remove(filepath.Join(m.state, lastGoodFile))
		m.logger.Warn("the revision could not be kept for a restart", "error", err)
	}
}
