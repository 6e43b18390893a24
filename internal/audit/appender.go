package audit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// An appender extends one chain in a database. After any error it must attach
// again, because a commit that seemed to fail may have succeeded.
type appender struct {
	db      *database
	name    string
	chain   *chain
	segment segment
	// complete holds indexes that go out with the next commit.
	complete []*index
}

// attach finds the end of the chain, which it creates if need be.
func (a *appender) attach(ctx context.Context) error {
	if err := a.db.migrate(ctx, migrations); err != nil {
		return err
	}
	err := a.db.transact(ctx, func(conn *sql.Conn) error {
		if err := a.db.lock(ctx, conn); err != nil {
			return err
		}
		_, err := conn.ExecContext(ctx, `INSERT INTO audit_chains
			SELECT COALESCE(MAX(id), 0) + 1, CAST($1 AS TEXT), 0, CAST($2 AS TEXT), 0, CAST($2 AS TEXT) FROM audit_chains
			WHERE true ON CONFLICT DO NOTHING`, a.name, firstHash)
		return err
	})
	if err != nil {
		return err
	}
	c, err := a.db.chain(ctx, a.name)
	if err != nil {
		return err
	}
	// What was in memory when the last writer stopped: the growing segment, and
	// perhaps some complete ones before it.
	var indexed sql.NullInt64
	if err := a.db.QueryRowContext(ctx, `SELECT MAX(id) FROM audit_segments WHERE id BETWEEN $1 AND $2`,
		c.key(0), c.key(maxSeq)).Scan(&indexed); err != nil {
		return err
	}
	from := max(0, segmentOf(c.head.seq+1)-maxCatchUp)
	if indexed.Valid {
		from = max(from, indexed.Int64&maxSeq+1)
	}
	a.chain, a.segment, a.complete = c, segment{}, nil
	return a.db.eachRow(ctx, c, firstSeq(from), c.head.seq, func(r row) error {
		// A damaged record leaves its segment unindexed, for Verify to report.
		if record, err := r.decode(); err == nil {
			a.index(r.seq, record)
		}
		return nil
	})
}

// maxCatchUp bounds the segments that attach indexes, and so its time.
const maxCatchUp = 16

func (a *appender) index(seq int64, record *Record) {
	if a.segment.add(seq, record) {
		a.complete = append(a.complete, a.segment.encode())
	}
}

// append adds entries to the chain in one durable transaction.
func (a *appender) append(entries []entry) error {
	rows, head := make([]row, len(entries)), a.chain.head
	for i, e := range entries {
		rows[i] = seal(a.name, head, e.body)
		head = rows[i].link
	}
	ctx, cancel := a.db.bound()
	defer cancel()
	err := a.db.transact(ctx, func(conn *sql.Conn) error {
		if err := a.moveHead(ctx, conn, head); err != nil {
			return err
		}
		for i, e := range entries {
			if err := e.writeAttachments(ctx, conn, a.chain.key(rows[i].seq)); err != nil {
				return err
			}
		}
		for _, ix := range a.complete {
			if err := ix.write(ctx, conn, a.chain); err != nil {
				return err
			}
		}
		return a.db.insert(ctx, conn, a.chain, rows)
	})
	if err != nil {
		return err
	}
	a.chain.head, a.complete = head, nil
	for i, e := range entries {
		a.index(rows[i].seq, e.record)
	}
	return nil
}

// moveHead keeps a chain from forking, whoever else writes to it.
func (a *appender) moveHead(ctx context.Context, conn *sql.Conn, head link) error {
	result, err := conn.ExecContext(ctx, `UPDATE audit_chains SET head_seq = $1, head_hash = $2 WHERE id = $3 AND head_hash = $4`,
		head.seq, head.hash, a.chain.id, a.chain.head.hash)
	if err != nil {
		return err
	}
	moved, err := result.RowsAffected()
	if err == nil && moved != 1 {
		return fmt.Errorf("chain %s %w", a.name, errHeadMoved)
	}
	return err
}

var errHeadMoved = errors.New("does not end where this daemon left it: the store was restored, or a copy of the state folder is in use")

func (e *entry) writeAttachments(ctx context.Context, conn *sql.Conn, key int64) (err error) {
	if e.sources != nil {
		_, err = conn.ExecContext(ctx, `INSERT INTO audit_revisions VALUES ($1, $2) ON CONFLICT DO NOTHING`, e.record.Revision, string(e.sources))
	}
	if e.once && err == nil {
		_, err = conn.ExecContext(ctx, `INSERT INTO audit_receipts VALUES ($1, $2) ON CONFLICT DO NOTHING`, e.record.ID, key)
	}
	return err
}
