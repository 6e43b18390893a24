package audit

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"strconv"
)

// A Location says where a log is kept.
type Location struct {
	// Dir is a daemon's state folder.
	Dir string
	// PostgresURL, if set, is the database to use in place of SQLite in Dir.
	PostgresURL string
}

func (l Location) file() string { return filepath.Join(l.Dir, "audit.db") }

func (l Location) open(readOnly bool) (*database, error) {
	if l.PostgresURL != "" {
		return openPostgres(l.PostgresURL, readOnly)
	}
	return openSQLite(l.file(), readOnly)
}

// A database is SQLite or PostgreSQL. Its fields are all that differs between them.
type database struct {
	*sql.DB
	name               string // for people: it holds no password
	keyType, bytesType string
	begin              string
	// lock keeps other daemons from changing the schema or the list of chains
	// until the transaction ends.
	lock   func(context.Context, *sql.Conn) error
	insert func(context.Context, *sql.Conn, *chain, []row) error
	// bound limits how long one step of writing may take.
	bound func() (context.Context, context.CancelFunc)
}

// transact commits what do does, unless it fails. It does not use sql.Tx, which
// starts a goroutine each time and can't roll back after a failed commit.
func (d *database) transact(ctx context.Context, do func(*sql.Conn) error) error {
	conn, err := d.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err = conn.ExecContext(ctx, d.begin); err != nil {
		return err
	}
	if err = do(conn); err == nil {
		_, err = conn.ExecContext(ctx, "COMMIT")
	}
	if err != nil {
		_, _ = conn.ExecContext(ctx, "ROLLBACK") // the failure may have ended it already
	}
	return err
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// each calls scan for each row of a query's result.
func each(ctx context.Context, q querier, query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (d *database) chains(ctx context.Context) ([]*chain, error) {
	var chains []*chain
	err := each(ctx, d, `SELECT id, name, base_seq, base_hash, head_seq, head_hash FROM audit_chains ORDER BY id`, nil,
		func(rows *sql.Rows) error {
			c := new(chain)
			chains = append(chains, c)
			return rows.Scan(&c.id, &c.name, &c.base.seq, &c.base.hash, &c.head.seq, &c.head.hash)
		})
	return chains, err
}

var errNoChain = errors.New("no such chain")

func (d *database) chain(ctx context.Context, name string) (*chain, error) {
	chains, err := d.chains(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range chains {
		if c.name == name {
			return c, nil
		}
	}
	return nil, errNoChain
}

// rows returns the records that a condition on their ids selects, in order. No
// reader holds a query open while it works, since that would keep SQLite's
// write-ahead log growing.
func (d *database) rows(ctx context.Context, condition string, limit int, args ...any) ([]row, error) {
	var found []row
	query := `SELECT id, hash, record FROM audit_records WHERE ` + condition + ` ORDER BY id LIMIT ` + itoa(int64(limit))
	err := each(ctx, d, query, args, func(rows *sql.Rows) error {
		var r row
		err := rows.Scan(&r.seq, &r.hash, &r.line)
		r.seq &= maxSeq
		found = append(found, r)
		return err
	})
	return found, err
}

// pageSize is how many records a reader holds at a time.
const pageSize = 256

// eachRow visits the rows of a chain from one number through another.
func (d *database) eachRow(ctx context.Context, c *chain, from, through int64, visit func(row) error) error {
	for from <= through {
		page, err := d.rows(ctx, `id BETWEEN $1 AND $2`, pageSize, c.key(from), c.key(through))
		if err != nil || len(page) == 0 {
			return err
		}
		for _, r := range page {
			if err := visit(r); err != nil {
				return err
			}
		}
		from = page[len(page)-1].seq + 1
	}
	return nil
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }
