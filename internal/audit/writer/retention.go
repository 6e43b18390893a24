package writer

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/audit/index"
)

// Prune removes this daemon's records from the oldest up to the first that is
// not before cutoff, and returns how many. It records that first, which is how
// verification tells retention from a loss.
func (l *Log) Prune(ctx context.Context, cutoff time.Time) (removed int64, err error) {
	c, err := l.reader.DB.Chain(ctx, l.writer.appender.name)
	if err != nil {
		return 0, err
	}
	through, err := l.reader.LastBefore(ctx, c, cutoff)
	if err != nil {
		return 0, err
	}
	if through <= c.Base.Seq {
		return 0, nil
	}
	if err := l.Append(ctx, audit.Record{
		Kind: audit.Retention, RemovedThrough: through,
		Message: fmt.Sprintf("removing records %d to %d, which are from before %s", c.Base.Seq+1, through, cutoff.UTC().Format(time.RFC3339)),
	}); err != nil {
		return 0, err
	}
	// A segment at a time, so that no request waits long.
	for base := c.Base.Seq; base < through && ctx.Err() == nil; {
		next := min(through, index.LastSeq(index.SegmentOf(base+1)))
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
	a, number := &w.appender, index.SegmentOf(seq)
	if a.segment.Number == number {
		a.segment = index.Builder{}
	}
	a.complete = slices.DeleteFunc(a.complete, func(ix *index.Segment) bool { return ix.Number == number })
	ctx, cancel := a.db.WriteContext()
	defer cancel()
	return a.db.Transact(ctx, func(conn *sql.Conn) error {
		var hash string
		err := conn.QueryRowContext(ctx, `SELECT hash FROM audit_records WHERE id = $1`, a.chain.Key(seq)).Scan(&hash)
		if errors.Is(err, sql.ErrNoRows) {
			return fmt.Errorf("record %s:%d is missing: run authzd audit verify", a.name, seq)
		}
		exec := func(statement string, args ...any) {
			if err == nil {
				_, err = conn.ExecContext(ctx, statement, args...)
			}
		}
		exec(`UPDATE audit_chains SET base_seq = $1, base_hash = $2 WHERE id = $3`, seq, hash, a.chain.ID)
		exec(`DELETE FROM audit_records WHERE id BETWEEN $1 AND $2`, a.chain.Key(index.FirstSeq(number)), a.chain.Key(seq))
		exec(`DELETE FROM audit_receipts WHERE record BETWEEN $1 AND $2`, a.chain.Key(index.FirstSeq(number)), a.chain.Key(seq))
		exec(`DELETE FROM audit_segments WHERE id = $1`, a.chain.Key(number))
		exec(`DELETE FROM audit_tallies WHERE id = $1`, a.chain.Key(number))
		exec(`DELETE FROM audit_postings WHERE id IN (` + index.PostingsKeys(a.chain, number) + `)`)
		return err
	})
}
