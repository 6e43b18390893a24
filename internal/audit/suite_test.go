package audit_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/audit/query"
	"github.com/yarn-authzd/authzd/internal/audit/store"
	"github.com/yarn-authzd/authzd/internal/audit/verify"
	"github.com/yarn-authzd/authzd/internal/audit/writer"
	"github.com/yarn-authzd/authzd/internal/testing/pgtest"
)

// A place makes the settings of a new, empty log.
type place func(*testing.T) writer.Config

// One suite runs on both stores.
func TestStores(t *testing.T) {
	suite := func(t *testing.T, newPlace place) {
		for name, test := range map[string]func(*testing.T, place){
			"record": testRecord, "reads": testReadsAreCounted, "group commit": testGroupCommit, "once": testAppendOnce,
			"revisions": testRevisions, "newer schema": testNewerSchema, "queries": testQueries, "cursors": testCursors,
			"tampering": testTampering, "checkpoints": testCheckpoints, "index": testIndexTampering, "retention": testRetention,
		} {
			t.Run(name, func(t *testing.T) { test(t, newPlace) })
		}
	}
	t.Run("SQLite", func(t *testing.T) { suite(t, inSQLite) })
	t.Run("PostgreSQL", func(t *testing.T) { suite(t, in(pgtest.New(t))) })
}

func inSQLite(t *testing.T) writer.Config {
	return writer.Config{Location: store.Location{Dir: t.TempDir()}}
}

func in(server *pgtest.Server) place {
	return func(t *testing.T) writer.Config {
		return writer.Config{Location: store.Location{Dir: t.TempDir(), PostgresURL: server.NewDatabase(t)}}
	}
}

func open(t testing.TB, config writer.Config) *writer.Log {
	t.Helper()
	log, err := writer.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, log.Close()) })
	return log
}

// tamper runs SQL behind the log's back.
func tamper(t *testing.T, config writer.Config, statements ...string) {
	t.Helper()
	driver, source := "pgx", config.PostgresURL
	if source == "" {
		driver, source = "sqlite", filepath.Join(config.Dir, "audit.db")
	}
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	defer db.Close()
	for _, statement := range statements {
		_, err := db.ExecContext(t.Context(), statement)
		require.NoError(t, err, statement)
	}
}

var epoch = time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC)

// nth is a decision made n seconds after epoch. Every seventh is denied, and
// every fifth of the rest adjusted.
func nth(n int) audit.Record {
	queue := fmt.Sprintf("root.team%d.q%d", n%3, n%300)
	request := entity.Request{
		Action: entity.Submit, Time: epoch.Add(time.Duration(n) * time.Second), Queue: queue, Priority: new(5),
		Subject:     entity.Subject{User: fmt.Sprint("user", n%5000), Groups: []string{fmt.Sprint("group", n%11), "staff"}},
		Application: entity.Application{ID: fmt.Sprint("application_1_", n), Name: "nightly-etl"},
	}
	decision := entity.Decision{ID: fmt.Sprint("id", n), Allowed: true, Queue: queue, Priority: new(4)}
	decision.Explain(entity.QueueACLGranted, "capacity-scheduler.xml:12", "%s may submit to %s", request.User, queue)
	if n%7 == 0 {
		decision.Refuse(entity.PriorityDenied, "capacity-scheduler.xml:31", "priority 5 is too high")
	} else if n%5 == 0 {
		decision.Explain(entity.PriorityLowered, "capacity-scheduler.xml:31", "asked for priority 5 and may use up to 4")
	}
	return audit.NewDecision(request, decision, 40*time.Microsecond)
}

func fill(t testing.TB, log *writer.Log, from, through int) {
	t.Helper()
	var records []audit.Record
	for n := from; n <= through; n++ {
		if records = append(records, nth(n)); len(records) == 1000 || n == through {
			require.NoError(t, log.Append(t.Context(), records...))
			records = records[:0]
		}
	}
}

func list(t testing.TB, log *writer.Log, query query.Query) ([]*audit.Record, query.Result) {
	t.Helper()
	records, result, err := log.Reader().List(t.Context(), query)
	require.NoError(t, err)
	return records, result
}

func ids(records []*audit.Record) (list []string) {
	for _, r := range records {
		list = append(list, r.ID)
	}
	return list
}

// findings gives each as "fault seq".
func findings(t testing.TB, store *query.Reader, checkpoints ...verify.Checkpoint) (found []string) {
	t.Helper()
	report, err := verify.Run(t.Context(), store, checkpoints, nil)
	require.NoError(t, err)
	for _, f := range report.Findings {
		found = append(found, fmt.Sprint(f.Fault, " ", f.Seq))
	}
	return found
}
