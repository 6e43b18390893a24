package audit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/yarn-authzd/authzd/internal/format/text"
	"github.com/yarn-authzd/authzd/policies"
	"github.com/yarn-authzd/authzd/policies/model"
)

// RecordReload records that a policy is about to take over, with its sources.
// Given a failure, it records that one did not, and policy may be nil.
func (l *Log) RecordReload(ctx context.Context, policy *model.Policy, cause string, failure error) error {
	return l.recordReload(Record{Kind: Reload, Token: Caller(ctx), Message: cause}, policy, failure)
}

// RecordReloadAt is RecordReload for a host on a virtual clock.
func (l *Log) RecordReloadAt(at time.Time, policy *model.Policy, cause string) error {
	return l.recordReload(Record{Kind: Reload, Time: at, Message: cause}, policy, nil)
}

func (l *Log) recordReload(record Record, policy *model.Policy, failure error) error {
	if policy != nil {
		record.Revision = policy.Revision
	}
	if failure != nil {
		record.Error = failure.Error()
	}
	e, err := newEntry(record)
	if err == nil && failure == nil {
		e.sources, err = json.Marshal(policy.Sources)
	}
	if err != nil {
		return err
	}
	return l.queue.commit(e)
}

// Sources returns the files of a revision, from which policies.Parse builds it again.
func (s *Store) Sources(ctx context.Context, revision string) ([]model.Source, error) {
	var stored []byte
	key := text.Printable(strings.ToValidUTF8(revision, "?")) // PostgreSQL takes neither NUL nor broken UTF-8
	err := s.db.QueryRowContext(ctx, `SELECT sources FROM audit_revisions WHERE revision = $1`, key).Scan(&stored)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("revision %.80q is %w", revision, ErrNotFound)
	}
	if err != nil {
		return nil, err
	}
	var sources []model.Source
	if json.Unmarshal(stored, &sources) != nil || policies.Revision(sources) != revision {
		return nil, fmt.Errorf("revision %s: %w", revision, errSourcesChanged)
	}
	return sources, nil
}

var errSourcesChanged = errors.New("its stored sources have been changed")

// PreviousRevision returns the revision that was in force on a chain's daemon
// before its live one last took over. It is "" if the log knows of none.
func (s *Store) PreviousRevision(ctx context.Context, chain, live string) (previous string, err error) {
	found := errors.New("found")
	reached, next := false, new(Record)
	_, err = s.Scan(ctx, Query{Filter: Filter{Kind: Reload}, NewestFirst: true}, func(r *Record) error {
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
