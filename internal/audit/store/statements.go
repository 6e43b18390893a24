package store

import (
	"context"
	"database/sql/driver"

	lru "github.com/hashicorp/golang-lru/v2"
)

// keptStatements is more than the statements of a commit.
const keptStatements = 16

// sqliteConn is what the SQLite driver's connection offers to database/sql.
type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

// A preparingConn parses each statement once. Parsing them for every commit took
// a tenth of a lone request's time, and database/sql can't keep a statement
// that is prepared on a sql.Conn from one use of the connection to the next.
type preparingConn struct {
	sqliteConn
	prepared *lru.Cache[string, driver.Stmt]
}

func keepingStatements(conn sqliteConn) *preparingConn {
	// Closing repeats the statement's last error, which its caller has had.
	closeStatement := func(_ string, statement driver.Stmt) { _ = statement.Close() }
	prepared, _ := lru.NewWithEvict(keptStatements, closeStatement) // only a size below 1 fails
	return &preparingConn{sqliteConn: conn, prepared: prepared}
}

func (c *preparingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	statement, found := c.prepared.Get(query)
	if !found {
		var err error
		statement, err = c.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		c.prepared.Add(query, statement)
	}
	return statement.(driver.StmtExecContext).ExecContext(ctx, args)
}

func (c *preparingConn) Close() error {
	c.prepared.Purge()
	return c.sqliteConn.Close()
}
