package audit

import (
	"database/sql"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/entity"
)

func TestAMigrationIsAllOrNothing(t *testing.T) {
	db, err := openSQLite(filepath.Join(t.TempDir(), "audit.db"), false)
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.migrate(t.Context(), migrations))
	next := append(slices.Clone(migrations), `CREATE TABLE later (id {key})`)
	require.ErrorContains(t, db.migrate(t.Context(), append(slices.Clone(next), `NOT SQL`)), "migrating to version")
	require.NoError(t, db.migrate(t.Context(), next))
	version, err := schemaVersion(t.Context(), db, len(next))
	require.NoError(t, err)
	assert.Equal(t, len(next), version)
}

// The pool replaces a connection that was interrupted, and SQLite ignores a pragma that it doesn't know.
func TestEveryConnectionThatWritesIsDurable(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a?b#c%41.db")
	db, err := openSQLite(path, false)
	require.NoError(t, err)
	defer db.Close()
	require.NoError(t, db.migrate(t.Context(), migrations))
	require.FileExists(t, path+"-wal")
	for range 2 {
		for pragma, want := range map[string]string{
			"journal_mode": "wal", "synchronous": "2", "fullfsync": "1", "busy_timeout": "5000", "page_size": "8192", "journal_size_limit": "67108864",
		} {
			var got string
			require.NoError(t, db.QueryRowContext(t.Context(), "PRAGMA "+pragma).Scan(&got))
			assert.Equal(t, want, got, pragma)
		}
		db.SetMaxIdleConns(0) // each query now gets a new connection
	}

	reader, err := openSQLite(path, true)
	require.NoError(t, err)
	defer reader.Close()
	_, err = reader.ExecContext(t.Context(), `DELETE FROM audit_schema`)
	assert.ErrorContains(t, err, "readonly")
}

func TestADatabaseWithNoWriteAheadLogIsRefused(t *testing.T) {
	db, err := sql.Open("sqlite", ":memory:")
	require.NoError(t, err)
	defer db.Close()
	assert.ErrorContains(t, useWAL(db), "stays in journal mode memory")
}

func TestTheSpoolIsDeliveredInCommitsOfBoundedSize(t *testing.T) {
	s, err := openSpool(t.Context(), filepath.Join(t.TempDir(), "spool.db"))
	require.NoError(t, err)
	defer s.db.Close()
	large, err := newEntry(Record{Message: strings.Repeat("x", maxCommitBytes/2)})
	require.NoError(t, err)
	require.NoError(t, s.add([]entry{large, large, large}))
	entries, last, err := s.oldest(t.Context())
	require.NoError(t, err)
	assert.Len(t, entries, 2)
	require.NoError(t, s.dropThrough(t.Context(), last))
	assert.EqualValues(t, 1, s.size)
}

func TestAnOverlongQueueAddsFewTerms(t *testing.T) {
	record := Record{Request: &entity.Request{Queue: "root" + strings.Repeat(".a", 100_000)}}
	terms := record.appendTerms(nil)
	assert.Less(t, len(terms), entity.MaxNameBytes)
	assert.True(t, slices.Contains(terms, term{byQueue, "root.a"}))
}

func FuzzCursor(f *testing.F) {
	f.Add("after1~rm1:5~rm2:0")
	f.Add("before1~:")
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := parseCursor(text, false); err == nil {
			again, err := parseCursor(c.text(false), false)
			require.NoError(t, err)
			assert.Equal(t, c, again)
		}
	})
}

func FuzzCheckpoints(f *testing.F) {
	f.Add(`{"version":1,"heads":[{"chain":"a","seq":1,"hash":"` + firstHash + `"}]} {`)
	f.Fuzz(func(t *testing.T, text string) {
		if checkpoints, err := ParseCheckpoints("f", text); err == nil {
			assert.NotEmpty(t, checkpoints[0].Heads)
		} else {
			assert.True(t, strings.HasPrefix(err.Error(), "f"))
		}
	})
}

func FuzzFilter(f *testing.F) {
	f.Add("2026-01-05T09:00:00+01:00")
	f.Add("999999999d")
	f.Fuzz(func(t *testing.T, since string) {
		if filter, err := ParseFilter(func(name string) string { return map[string]string{"since": since}[name] }, time.Now()); err == nil {
			assert.Equal(t, Filter{Since: filter.Since}, filter)
		}
	})
}

// A damaged index may mislead, which Verify finds, but never leads out of its segment.
func FuzzIndex(f *testing.F) {
	f.Add([]byte{0, 0, 0, 1, 2, 5, 7})
	f.Add(encodeTallies(map[tally]int64{{minute: 1, kind: Decision}: 2}))
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = decodeTallies(data, func(tally, int64) {})
		for _, offset := range lookUp(data, 1) {
			assert.Less(t, int(offset), segmentSize)
		}
	})
}
