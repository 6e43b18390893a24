package writer

import (
	"cmp"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/audit/store"
)

// A writer makes entries durable: in the store or, during an outage, in the
// spool. It is all that knows of outages.
type writer struct {
	logger *slog.Logger
	health atomic.Pointer[health]

	mu       sync.Mutex
	appender appender
	spool    *spool // nil if there is none
	spooling bool   // whether new entries may go to the spool
	outage   *outage
	// live is the reload of the policy in force, and previous the one before it.
	live, previous entry
}

// An outage lasts from a failed commit until the store has caught up.
type outage struct {
	since time.Time
	// cause is the failure that began it, and latest why recovery last failed.
	cause, latest error
	refusing      bool
	refused       int64
	spooled       int64

	// The rest belongs to the goroutine that recovers.
	head     *store.Link // the last that the store confirmed, if it ever did
	revision entry       // the reload that was live when the outage began
	lost     bool        // the store came back without some of its records
	notes    string
}

func (o *outage) addNote(note string) {
	if note != "" && !strings.Contains(o.notes, note) {
		o.notes += "; " + note
	}
}

// health is what can be read of a writer without waiting for it.
type health struct {
	cause    error
	since    time.Time
	refusing bool
}

// unlock publishes the writer's health, and lets it go.
func (w *writer) unlock() {
	var now health
	if o := w.outage; o != nil {
		now = health{cause: cmp.Or(o.latest, o.cause), since: o.since, refusing: o.refusing}
	}
	if before := w.health.Load(); before == nil || before.cause != nil || now.cause != nil {
		w.health.Store(&now)
	}
	w.mu.Unlock()
}

// ErrUnavailable is the error of a write during an outage. It reaches refused
// users, so it does not say where the store is.
var ErrUnavailable = errors.New("the audit log can't be written")

func (w *writer) write(entries []entry) error {
	w.mu.Lock()
	defer w.unlock()
	if w.outage == nil {
		err := w.appender.append(entries)
		if err == nil {
			w.trackReloads(entries)
			return nil
		}
		w.fail(err)
	}
	o := w.outage
	if w.spooling {
		err := w.spool.add(entries)
		if err != nil && !o.refusing {
			w.logger.Error("the audit spool can't be written: refusing requests", "error", err)
		}
		o.refusing = err != nil
		if err == nil {
			w.trackReloads(entries)
			o.spooled += int64(len(entries))
			return nil
		}
	}
	o.refused += int64(len(entries))
	return ErrUnavailable
}

// trackReloads keeps the sources of the live policy, for a store that loses them.
func (w *writer) trackReloads(entries []entry) {
	for _, e := range entries {
		switch live := w.live.record; {
		case e.sources != nil:
			w.live, w.previous = e, w.live
		case e.record.Kind == audit.Reload && w.previous.record != nil && e.record.Revision == live.Revision && e.record.Message == live.Message:
			// A reload is recorded before it is tried, and this one then failed.
			w.live = w.previous
		}
	}
}

// fail begins an outage.
func (w *writer) fail(cause error) {
	w.outage = &outage{since: time.Now().UTC(), cause: cause, refusing: !w.spooling, head: new(w.appender.chain.Head), revision: w.live}
	w.logger.Error("the audit store can't be written", "store", w.appender.db.Name, "error", cause, "spooling", w.spooling)
}
