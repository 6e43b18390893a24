package query

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/format/text"
	"github.com/yarn-authzd/authzd/policies"
	"github.com/yarn-authzd/authzd/policies/model"
)

// Sources returns the files of a revision, from which policies.Parse builds it again.
func (s *Reader) Sources(ctx context.Context, revision string) ([]model.Source, error) {
	var stored []byte
	key := text.Printable(strings.ToValidUTF8(revision, "?")) // PostgreSQL takes neither NUL nor broken UTF-8
	err := s.DB.QueryRowContext(ctx, `SELECT sources FROM audit_revisions WHERE revision = $1`, key).Scan(&stored)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("revision %.80q is %w", revision, ErrNotFound)
	}
	if err != nil {
		return nil, err
	}
	var sources []model.Source
	if json.Unmarshal(stored, &sources) != nil || policies.Revision(sources) != revision {
		return nil, fmt.Errorf("revision %s: %w", revision, ErrSourcesChanged)
	}
	return sources, nil
}

// ErrSourcesChanged is the error for sources that do not have their revision's hash.
var ErrSourcesChanged = errors.New("its stored sources have been changed")

// PreviousRevision returns the revision that was in force on a chain's daemon
// before its live one last took over. It is "" if the log knows of none.
func (s *Reader) PreviousRevision(ctx context.Context, chain, live string) (previous string, err error) {
	found := errors.New("found")
	reached, next := false, new(audit.Record)
	_, err = s.Scan(ctx, Query{Filter: audit.Filter{Kind: audit.Reload}, NewestFirst: true}, func(r *audit.Record) error {
		if r.Chain != chain {
			return nil
		}
		// An attempt is recorded before it is made, and its failure straight after.
		undone := next.Error != "" && next.Revision == r.Revision && next.Message == r.Message
		next = r
		switch {
		case r.Error != "":
		case r.Revision == live:
			reached = true
		case reached && !undone:
			previous = r.Revision
			return found
		}
		return nil
	})
	if errors.Is(err, found) {
		err = nil
	}
	return previous, err
}
