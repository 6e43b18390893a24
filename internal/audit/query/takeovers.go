package query

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/internal/audit"
)

// LiveDuring returns the revision that was live at since, if the log reaches back
// that far, and then each that took over up to until, oldest first.
func (s *Reader) LiveDuring(ctx context.Context, since, until time.Time) ([]Takeover, error) {
	var later []Takeover
	err := s.eachReload(ctx, func(r *audit.Record, failed bool) bool {
		if !failed && r.Time.After(since) && !r.Time.After(until) {
			later = append(later, Takeover{Revision: r.Revision, Chain: r.Chain, Since: r.Time})
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	slices.Reverse(later)
	slices.SortStableFunc(later, func(a, b Takeover) int { return a.Since.Compare(b.Since) })

	first, err := s.LiveAt(ctx, since)
	if errors.Is(err, ErrNotFound) && len(later) > 0 {
		return later, nil
	}
	if err != nil {
		return nil, err
	}
	return append([]Takeover{*first}, later...), nil
}
