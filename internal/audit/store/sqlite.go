package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// OpenSQLite opens a file, and creates it unless it is only to be read.
func OpenSQLite(path string, readOnly bool) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	options := "_pragma=busy_timeout(5000)&mode=ro"
	if !readOnly {
		// FULL syncs the write-ahead log at each commit; fullfsync makes macOS mean it.
		options = "_pragma=busy_timeout(5000)&_pragma=page_size(8192)&_pragma=synchronous(FULL)" +
			"&_pragma=fullfsync(1)&_pragma=journal_size_limit(67108864)"
		if err := createPrivate(path); err != nil {
			return nil, err
		}
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
	if err != nil {
		return nil, err
	}
	limitConnections(db, readOnly)
	if !readOnly {
		// This lasts, and fixes the page size, so it can't be among the options.
		if err := useWAL(db); err != nil {
			db.Close()
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return &DB{
		DB: db, Name: path, keyType: "INTEGER PRIMARY KEY", bytesType: "BLOB", begin: "BEGIN IMMEDIATE",
		Lock:   func(context.Context, *sql.Conn) error { return nil }, // IMMEDIATE has locked
		Insert: insertSQLite,
		// No deadline can interrupt a write to a local disk.
		WriteContext: func() (context.Context, context.CancelFunc) { return context.Background(), func() {} },
	}, nil
}

// useWAL reads the answer, since SQLite keeps the old mode with no error where it
// can't switch. In that mode FULL does not sync the journal's removal, which commits.
func useWAL(db *sql.DB) error {
	var mode string
	if err := db.QueryRow(`PRAGMA journal_mode = WAL`).Scan(&mode); err != nil {
		return err
	}
	if mode != "wal" {
		return fmt.Errorf("SQLite can't keep a write-ahead log here, and stays in journal mode %s", mode)
	}
	return nil
}

// lacksFiles reports whether SQLite could not get at its files. In WAL mode even
// a reader creates two, where no daemon has them open.
func lacksFiles(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && (failure.Code() == sqlite3.SQLITE_CANTOPEN || failure.Code() == sqlite3.SQLITE_READONLY_DIRECTORY)
}

// createPrivate makes a missing file before SQLite makes it readable by all.
// It leaves an existing one unopened: closing it would drop SQLite's locks.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if os.IsExist(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// limitConnections gives the writer one connection, which no query can take from it.
func limitConnections(db *sql.DB, readOnly bool) {
	n := 1
	if readOnly {
		n = 4
	}
	db.SetMaxOpenConns(n)
	db.SetMaxIdleConns(n)
}

func insertSQLite(ctx context.Context, conn *sql.Conn, c *Chain, rows []Row) error {
	insert, err := conn.PrepareContext(ctx, `INSERT INTO audit_records VALUES (?, ?, CAST(? AS TEXT))`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, r := range rows {
		if _, err := insert.ExecContext(ctx, c.Key(r.Seq), r.Hash, r.Line); err != nil {
			return err
		}
	}
	return nil
}
