package writer

import (
	"context"
	"fmt"
	"time"

	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/audit/store"
)

// recover tries to end an outage. Callers wait for one step of it at most, and
// not at all for a server that does not answer.
func (w *writer) recover(ctx context.Context) error {
	if w.health.Load().cause == nil {
		return nil
	}
	ping, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	if err := w.appender.db.PingContext(ping); err != nil {
		return err
	}
	for ctx.Err() == nil {
		if done, err := w.recoverStep(); done || err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *writer) recoverStep() (done bool, err error) {
	w.mu.Lock()
	defer w.unlock()
	ctx, cancel := w.appender.db.WriteContext()
	defer cancel()
	switch o := w.outage; {
	case o == nil:
		return true, nil
	case !o.attached:
		err = w.reattach(ctx, o)
	case w.spool != nil && w.spool.size > 0:
		// Under load the spool is empty only for as long as the lock is held.
		if err = w.drain(ctx, o); err != nil || w.spool.size > 0 {
			break
		}
		fallthrough
	default:
		err = w.end(o)
	}
	if err != nil {
		w.fail(err)
	}
	return false, err
}

// reattach finds out what became of the commit that failed.
func (w *writer) reattach(ctx context.Context, o *outage) error {
	if err := w.appender.attach(ctx); err != nil {
		return err
	}
	c := w.appender.chain
	var delivered bool
	if w.spool != nil {
		err := w.appender.db.EachRow(ctx, c, c.Head.Seq, c.Head.Seq, func(last store.Row) (err error) {
			delivered, err = w.spool.dropDelivered(context.Background(), last)
			return err
		})
		if err != nil {
			return err
		}
	}
	switch {
	case o.head == nil || *o.head == c.Head || delivered:
	case c.Head.Seq > o.head.Seq:
		o.notes += fmt.Sprintf("; records %d to %d were stored, but never confirmed to this daemon, so any callers were refused",
			o.head.Seq+1, c.Head.Seq)
	default:
		o.notes += fmt.Sprintf("; the store had confirmed record %d with hash %s, but came back ending at %d with hash %s: it has lost records",
			o.head.Seq, o.head.Hash, c.Head.Seq, c.Head.Hash)
	}
	o.head, o.attached = new(c.Head), true
	return nil
}

func (w *writer) drain(ctx context.Context, o *outage) error {
	entries, last, err := w.spool.oldest(ctx)
	if err != nil {
		return err
	}
	if err := w.appender.append(entries); err != nil {
		return err
	}
	o.head = new(w.appender.chain.Head)
	return w.spool.dropThrough(context.Background(), last)
}

// end writes the outage into the log, which also shows that the store works.
func (w *writer) end(o *outage) error {
	message := fmt.Sprintf("the store could not be written from %s%s", o.since.Format(time.RFC3339), o.notes)
	e, err := newEntry(audit.Record{
		Kind: audit.Outage, Message: message, Error: o.cause.Error(),
		Counts: map[string]int64{"refused": o.refused, "spooled": o.spooled},
	})
	if err == nil {
		err = w.appender.append([]entry{e})
	}
	if err == nil {
		w.logger.Warn("the audit store is back", "outage", message, "refused", o.refused, "spooled", o.spooled)
		w.outage = nil
	}
	return err
}
