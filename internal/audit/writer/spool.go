package writer

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/audit/store"
)

var spoolMigrations = []string{
	`CREATE TABLE spool (id {key}, record {bytes} NOT NULL, sources {bytes}, once BOOLEAN NOT NULL)`,
}

// A spool keeps entries on the local disk, in order, while PostgreSQL is unavailable.
// They join the chain when they are delivered.
type spool struct {
	db   *store.DB
	size int64
}

func openSpool(ctx context.Context, path string) (*spool, error) {
	db, err := store.OpenSQLite(path, false)
	if err != nil {
		return nil, err
	}
	s := &spool{db: db}
	if err = db.Migrate(ctx, spoolMigrations); err == nil {
		err = db.QueryRowContext(ctx, `SELECT COUNT(*) FROM spool`).Scan(&s.size)
	}
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("audit spool %s: %w", path, err)
	}
	return s, nil
}

func (s *spool) add(entries []entry) error {
	ctx := context.Background()
	err := s.db.Transact(ctx, func(conn *sql.Conn) error {
		insert, err := conn.PrepareContext(ctx, `INSERT INTO spool (record, sources, once) VALUES (?, ?, ?)`)
		if err != nil {
			return err
		}
		defer insert.Close()
		for _, e := range entries {
			if _, err := insert.ExecContext(ctx, e.body, e.sources, e.once); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		s.size += int64(len(entries))
	}
	return err
}

// oldest returns the first entries, as many as one commit takes, and the last one's id.
func (s *spool) oldest(ctx context.Context) (entries []entry, last int64, err error) {
	size, full := 0, errors.New("full")
	err = store.ForEach(ctx, s.db, `SELECT id, record, sources, once FROM spool ORDER BY id LIMIT $1`, []any{maxCommit},
		func(rows *sql.Rows) error {
			if size >= maxCommitBytes {
				return full
			}
			e := entry{record: new(audit.Record)}
			if err := rows.Scan(&last, &e.body, &e.sources, &e.once); err != nil {
				return err
			}
			entries, size = append(entries, e), size+e.size()
			return json.Unmarshal(e.body, e.record)
		})
	if errors.Is(err, full) {
		err = nil
	}
	return entries, last, err
}

func (s *spool) dropThrough(ctx context.Context, id int64) error {
	result, err := s.db.ExecContext(ctx, `DELETE FROM spool WHERE id <= $1`, id)
	if err != nil {
		return err
	}
	dropped, err := result.RowsAffected()
	s.size -= dropped
	return err
}

// dropDelivered drops what the store has already, which happens when a commit
// succeeds and its answer is lost, or the daemon dies before it can clear the
// spool. Entries are unique, and are delivered in order, a whole commit at a
// time. So if the chain's last record is in the spool, it and all before it
// were delivered; if it is not, none was.
func (s *spool) dropDelivered(ctx context.Context, last store.Row) (found bool, err error) {
	var through int64
	err = store.ForEach(ctx, s.db, `SELECT id, record FROM spool ORDER BY id LIMIT $1`, []any{2 * maxCommit}, func(rows *sql.Rows) error {
		var id int64
		var body sql.RawBytes
		err := rows.Scan(&id, &body)
		if err == nil && last.Holds(body) {
			through, found = id, true
		}
		return err
	})
	if err != nil || !found {
		return false, err
	}
	return true, s.dropThrough(ctx, through)
}
