// Package shadow sums up where a ResourceManager in shadow mode decided
// otherwise than authzd would have.
package shadow

import (
	"context"

	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/audit/query"
	"github.com/yarn-authzd/authzd/internal/review/tally"
)

// Summarize reads the shadow records that match a filter. In the report, Before
// is the host's answer and After is authzd's. Progress may be nil.
func Summarize(ctx context.Context, store *query.Reader, filter audit.Filter, progress func(done, total int64)) (*tally.Report, error) {
	var sum tally.Tally
	filter.Kind = audit.Shadow
	_, err := store.Scan(ctx, query.Query{Filter: filter, Progress: progress}, func(r *audit.Record) error {
		if r.Request != nil && r.Host != nil && r.Decision != nil {
			sum.Add(tally.Comparison{Name: r.ID, Request: r.Request, Before: r.Host, After: r.Decision, Differences: r.Differences})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return sum.Report(), nil
}
