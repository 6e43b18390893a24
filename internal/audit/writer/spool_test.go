package writer

import (
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/audit"
)

func TestTheSpoolIsDeliveredInCommitsOfBoundedSize(t *testing.T) {
	s, err := openSpool(t.Context(), filepath.Join(t.TempDir(), "spool.db"), slog.Default())
	require.NoError(t, err)
	defer s.db.Close()
	large, err := newEntry(audit.Record{Message: strings.Repeat("x", maxCommitBytes/2)})
	require.NoError(t, err)
	require.NoError(t, s.add([]entry{large, large, large}))
	entries, last, err := s.oldest(t.Context())
	require.NoError(t, err)
	assert.Len(t, entries, 2)
	require.NoError(t, s.dropThrough(t.Context(), last))
	assert.EqualValues(t, 1, s.size.Load())
}
