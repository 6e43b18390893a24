package audit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Prune removes this daemon's records from the oldest up to the first that is
// not before cutoff, and returns how many. It records that first, which is how
// Verify tells retention from a loss.
func (l *Log) Prune(ctx context.Context, cutoff time.Time) (removed int64, err error) {
	c, err := l.store.db.chain(ctx, l.writer.appender.name)
	if err != nil {
		return 0, err
	}
	through := c.head.seq
	kept := walk{db: l.store.db, chain: c, filter: Filter{Since: cutoff}, from: c.base.seq + 1, through: c.head.seq}
	for record, err := range kept.records(ctx) {
		if err != nil {
			return 0, err
		}
		through = record.Seq - 1
		break
	}
	if through <= c.base.seq {
		return 0, nil
	}
	if err := l.Append(ctx, Record{
		Kind: Retention, RemovedThrough: through,
		Message: fmt.Sprintf("removing records %d to %d, which are from before %s", c.base.seq+1, through, cutoff.UTC().Format(time.RFC3339)),
	}); err != nil {
		return 0, err
	}
	// A segment at a time, so that no request waits long.
	for base := c.base.seq; base < through && ctx.Err() == nil; {
		next := min(through, lastSeq(segmentOf(base+1)))
		if err := l.writer.removeThrough(next); err != nil {
			return removed, err
		}
		removed, base = removed+next-base, next
	}
	return removed, ctx.Err()
}

// removeThrough moves the chain's base up to seq, within one segment. That
// segment's index goes too, and what is left of it is read through from then on.
func (w *writer) removeThrough(seq int64) error {
	w.mu.Lock()
	defer w.unlock()
	if w.outage != nil { // the Retention record may be only in the spool
		return ErrUnavailable
	}
	a, number := &w.appender, segmentOf(seq)
	if a.segment.number == number {
		a.segment = segment{}
	}
	a.complete = slices.DeleteFunc(a.complete, func(ix *index) bool { return ix.number == number })
	ctx, cancel := a.db.bound()
	defer cancel()
	return a.db.transact(ctx, func(conn *sql.Conn) error {
		var hash string
		err := conn.QueryRowContext(ctx, `SELECT hash FROM audit_records WHERE id = $1`, a.chain.key(seq)).Scan(&hash)
		if errors.Is(err, sql.ErrNoRows) {
			return fmt.Errorf("record %s:%d is missing: run authzd audit verify", a.name, seq)
		}
		exec := func(statement string, args ...any) {
			if err == nil {
				_, err = conn.ExecContext(ctx, statement, args...)
			}
		}
		exec(`UPDATE audit_chains SET base_seq = $1, base_hash = $2 WHERE id = $3`, seq, hash, a.chain.id)
		exec(`DELETE FROM audit_records WHERE id BETWEEN $1 AND $2`, a.chain.key(firstSeq(number)), a.chain.key(seq))
		exec(`DELETE FROM audit_receipts WHERE record BETWEEN $1 AND $2`, a.chain.key(firstSeq(number)), a.chain.key(seq))
		exec(`DELETE FROM audit_segments WHERE id = $1`, a.chain.key(number))
		exec(`DELETE FROM audit_tallies WHERE id = $1`, a.chain.key(number))
		exec(`DELETE FROM audit_postings WHERE id IN (` + a.chain.postingsKeys(number) + `)`)
		return err
	})
}
