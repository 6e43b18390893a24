package audit_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/audit/query"
	"github.com/yarn-authzd/authzd/internal/audit/store"
	"github.com/yarn-authzd/authzd/internal/audit/verify"
)

// key is the id of the first chain's nth record.
func key(n int64) string { return fmt.Sprint(1<<44 + n) }

func move(from, to int64) string {
	return `UPDATE audit_records SET id = ` + key(to) + ` WHERE id = ` + key(from)
}

func forge(like, as int64) string {
	return `INSERT INTO audit_records SELECT ` + key(as) + `, hash, replace(record, 'nightly', 'forged') FROM audit_records WHERE id = ` + key(like)
}

func cutAfter(n int64) []string {
	return []string{
		`DELETE FROM audit_records WHERE id > ` + key(n),
		fmt.Sprintf(`UPDATE audit_chains SET head_seq = %d, head_hash = (SELECT hash FROM audit_records WHERE id = %s)`, n, key(n)),
	}
}

func testTampering(t *testing.T, newPlace place) {
	config := newPlace(t)
	log := open(t, config)
	fill(t, log, 1, 6)
	tamper(t, config, `CREATE TABLE good_records AS SELECT * FROM audit_records`, `CREATE TABLE good_chains AS SELECT * FROM audit_chains`)
	for name, c := range map[string]struct{ statements, want []string }{
		"untouched":     {nil, nil},
		"changed":       {[]string{`UPDATE audit_records SET record = replace(record, 'user3', 'user9')`}, []string{"changed 3"}},
		"garbled":       {[]string{`UPDATE audit_records SET record = 'x' WHERE id = ` + key(3)}, []string{"changed 3"}},
		"removed":       {[]string{`DELETE FROM audit_records WHERE id = ` + key(3)}, []string{"removed 3"}},
		"first removed": {[]string{`DELETE FROM audit_records WHERE id = ` + key(1)}, []string{"removed 1"}},
		"last removed":  {[]string{`DELETE FROM audit_records WHERE id = ` + key(6)}, []string{"removed 6"}},
		"swapped":       {[]string{move(3, 9), move(4, 3), move(9, 4)}, []string{"reordered 3"}},
		"appended":      {[]string{forge(6, 7)}, []string{"inserted 7"}},
		"inserted": {
			[]string{move(6, 7), move(5, 6), move(4, 5), forge(3, 4), `UPDATE audit_chains SET head_seq = 7`}, []string{"inserted 3"},
		},
		"false retention": {[]string{
			`UPDATE audit_chains SET base_seq = 2, base_hash = (SELECT hash FROM audit_records WHERE id = ` + key(2) + `)`,
			`DELETE FROM audit_records WHERE id <= ` + key(2),
		}, []string{"removed 1"}},
		"chain removed": {[]string{`DELETE FROM audit_chains`}, []string{"removed 0"}},
	} {
		tamper(t, config, `DELETE FROM audit_records`, `INSERT INTO audit_records SELECT * FROM good_records`,
			`DELETE FROM audit_chains`, `INSERT INTO audit_chains SELECT * FROM good_chains`)
		tamper(t, config, c.statements...)
		assert.Equal(t, c.want, findings(t, log.Reader()), name)
	}
}

func testCheckpoints(t *testing.T, newPlace place) {
	config := newPlace(t)
	log := open(t, config)
	fill(t, log, 1, 5)
	checkpoint, err := verify.NewCheckpoint(t.Context(), log.Reader())
	require.NoError(t, err)
	fill(t, log, 6, 6)
	assert.Empty(t, findings(t, log.Reader(), checkpoint))
	require.NoError(t, log.Close())

	tamper(t, config, cutAfter(3)...)
	log = open(t, config)
	assert.Empty(t, findings(t, log.Reader()), "a careful cut can't be seen from within")
	assert.Equal(t, []string{"removed 4"}, findings(t, log.Reader(), checkpoint))
	fill(t, log, 14, 17)
	assert.Empty(t, findings(t, log.Reader()))
	assert.Equal(t, []string{"rewritten 1"}, findings(t, log.Reader(), checkpoint))
	require.NoError(t, log.Close())

	tamper(t, config, `DELETE FROM audit_records`, `DELETE FROM audit_chains`)
	require.NoError(t, os.Remove(filepath.Join(config.Dir, "name")))
	assert.Equal(t, []string{"removed 0"}, findings(t, open(t, config).Reader(), checkpoint))
}

// An index that hides a record from searches is as bad as a removal.
func testIndexTampering(t *testing.T, newPlace place) {
	config := newPlace(t)
	log := open(t, config)
	fill(t, log, 1, enough)
	fill(t, log, enough+1, enough+1) // an index goes out with the next commit
	assert.Empty(t, findings(t, log.Reader()))
	tamper(t, config, `UPDATE audit_postings SET postings = substr(postings, 1, 0) WHERE length(postings) > 0`)
	records, _ := list(t, log, query.Query{Filter: audit.Filter{Application: "application_1_42"}})
	assert.Empty(t, records)
	assert.Equal(t, []string{"index 1"}, findings(t, log.Reader()))

	tamper(t, config, `DELETE FROM audit_postings`)
	records, _ = list(t, log, query.Query{Filter: audit.Filter{User: "user42"}})
	assert.Len(t, records, 1, "with no index, the records are read")
}

func testRetention(t *testing.T, newPlace place) {
	log, ctx := open(t, newPlace(t)), t.Context()
	fill(t, log, 1, 10)
	old, err := verify.NewCheckpoint(ctx, log.Reader())
	require.NoError(t, err)
	_, behind := list(t, log, query.Query{})
	fill(t, log, 11, enough)
	recent, err := verify.NewCheckpoint(ctx, log.Reader())
	require.NoError(t, err)

	for _, step := range []struct {
		keepFrom int
		removed  int64
	}{{1, 0}, {101, 100}, {101, 0}, {2101, 2000}} {
		removed, err := log.Prune(ctx, at(step.keepFrom))
		require.NoError(t, err)
		assert.Equal(t, step.removed, removed)
		assert.Empty(t, findings(t, log.Reader(), old, recent))
	}
	records, result := list(t, log, query.Query{Cursor: behind.Next, Limit: 1})
	assert.Equal(t, []string{"id2101"}, ids(records))
	assert.Equal(t, int64(2090), result.Missed)
	assert.Equal(t, []string{"unproven 2101"}, findings(t, log.Reader(), old))
}

func TestParseCheckpoints(t *testing.T) {
	sample, err := os.ReadFile("testdata/v1/checkpoint.json")
	require.NoError(t, err)
	checkpoints, err := verify.ParseCheckpoints("kept", string(sample)+"\n"+string(sample))
	require.NoError(t, err)
	assert.Len(t, checkpoints, 2)
	for content, want := range map[string]string{
		"":                               "kept holds no checkpoint",
		string(sample) + `{"version":2}`: "kept:2: not a checkpoint: its version is 2",
		`{"version":1,"heads":[]}`:       "it has no heads",
		strings.Replace(string(sample), "2050", "null", 1): "each head needs a chain, a seq",
		string(sample[:60]): "kept:1: not a checkpoint",
	} {
		_, err := verify.ParseCheckpoints("kept", content)
		require.ErrorContains(t, err, want)
	}
}

func FuzzCheckpoints(f *testing.F) {
	f.Add(`{"version":1,"heads":[{"chain":"a","seq":1,"hash":"` + store.FirstHash + `"}]} {`)
	f.Fuzz(func(t *testing.T, text string) {
		if checkpoints, err := verify.ParseCheckpoints("f", text); err == nil {
			assert.NotEmpty(t, checkpoints[0].Heads)
		} else {
			assert.True(t, strings.HasPrefix(err.Error(), "f"))
		}
	})
}
