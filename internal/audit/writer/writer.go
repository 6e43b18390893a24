package writer

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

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
}

// An outage lasts from a failed commit until the store has caught up.
type outage struct {
	since    time.Time
	cause    error
	head     *store.Link // the last that the store confirmed, if it ever did
	attached bool        // the store is back, and the spool is draining
	refusing bool
	refused  int64
	spooled  int64
	notes    string
}

// health is what can be read of a writer without waiting for it.
type health struct {
	cause    error
	since    time.Time
	refusing bool
	spooled  int64
}

// unlock publishes the writer's health, and lets it go.
func (w *writer) unlock() {
	var now health
	if o := w.outage; o != nil {
		now = health{cause: o.cause, since: o.since, refusing: o.refusing}
		if w.spool != nil {
			now.spooled = w.spool.size
		}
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
		if o.refusing = err != nil; !o.refusing {
			o.spooled += int64(len(entries))
			return nil
		}
	}
	o.refused += int64(len(entries))
	return ErrUnavailable
}

func (w *writer) fail(cause error) {
	if w.outage == nil {
		w.outage = &outage{since: time.Now().UTC(), refusing: !w.spooling}
		w.logger.Error("the audit store can't be written", "store", w.appender.db.Name, "error", cause, "spooling", w.spooling)
		if c := w.appender.chain; c != nil {
			w.outage.head = new(c.Head)
		}
	}
	w.outage.cause, w.outage.attached = cause, false
}
