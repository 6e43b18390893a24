package query

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/audit/index"
	"github.com/yarn-authzd/authzd/internal/audit/store"
)

// A Summary counts decisions.
type Summary struct {
	Total Verdicts
	// Periods are in order of time. One with no decision is left out.
	Periods []Period
	// Refusals count denials by the reason that refused, the commonest first.
	Refusals []Common[entity.Code]
	// Differences count Shadow records by their first difference, the commonest first.
	Differences []Common[audit.Difference]
}

// Verdicts counts decisions by verdict.
type Verdicts struct{ Allowed, Adjusted, Denied int64 }

// A Period is one step of time in a Summary.
type Period struct {
	Start time.Time
	Verdicts
}

// A Common is how often something happened in a queue. Queue is empty where the
// request led to none.
type Common[T ~string] struct {
	What  T
	Queue string
	Count int64
}

// Summarize counts the decisions that match a filter, in steps of whole minutes.
// Since and Until are widened to whole minutes too. Shadow records, which
// decided nothing, count only if the filter asks for them.
//
// Unless the filter is Tallied, it reads each record that matches.
func (s *Reader) Summarize(ctx context.Context, filter audit.Filter, step time.Duration) (*Summary, error) {
	if err := filter.Validate(); err != nil {
		return nil, err
	}
	if step < time.Minute || step%time.Minute != 0 {
		return nil, errors.New("a summary's step must be a whole number of minutes")
	}
	filter.Since = filter.Since.Truncate(time.Minute)
	if !filter.Until.IsZero() {
		filter.Until = filter.Until.Add(time.Minute - 1).Truncate(time.Minute)
	}
	chains, err := s.DB.Chains(ctx)
	if err != nil {
		return nil, err
	}
	sum := aggregator{filter, int64(step / time.Minute), map[int64]*Period{}, map[Common[entity.Code]]int64{}, map[Common[audit.Difference]]int64{}}
	for _, c := range chains {
		w := chainScan{db: s.DB, chain: c, filter: filter, from: c.Base.Seq + 1, through: c.Head.Seq}
		if filter.Tallied() {
			if w.skip, err = sum.addTallies(ctx, s.DB, c); err != nil {
				return nil, err
			}
		}
		for record, err := range w.records(ctx) {
			if err != nil {
				return nil, err
			}
			if record.Decision != nil {
				sum.add(index.TallyOf(record), 1)
			}
		}
	}
	return sum.summary(), nil
}

type aggregator struct {
	filter      audit.Filter
	step        int64 // in minutes
	periods     map[int64]*Period
	refusals    map[Common[entity.Code]]int64
	differences map[Common[audit.Difference]]int64
}

// addTallies counts a chain's indexed segments, and returns which they were.
func (s *aggregator) addTallies(ctx context.Context, db *store.DB, c *store.Chain) (map[int64]bool, error) {
	counted := map[int64]bool{}
	err := store.ForEach(ctx, db, `SELECT id, first_minute, last_minute, tallies FROM audit_segments JOIN audit_tallies USING (id)
		WHERE id BETWEEN $1 AND $2`, []any{c.Key(index.SegmentOf(c.Base.Seq + index.SegmentSize)), c.Key(index.SegmentOf(c.Head.Seq+1)) - 1},
		func(rows *sql.Rows) error {
			var id int64
			var minutes index.Span
			var tallies sql.RawBytes
			if err := rows.Scan(&id, &minutes.First, &minutes.Last, &tallies); err != nil || !minutes.Overlaps(&s.filter) {
				return err
			}
			counted[id&store.MaxSeq] = true
			return index.DecodeTallies(tallies, s.add)
		})
	return counted, err
}

func (s *aggregator) add(t index.Tally, count int64) {
	f := &s.filter
	switch {
	case f.Kind != "" && t.Kind != f.Kind, f.Verdict != "" && t.Verdict != f.Verdict, f.Differs && t.Difference == "",
		t.Kind == audit.Shadow && f.Kind == "" && !f.Differs, !(index.Span{First: t.Minute, Last: t.Minute}).Overlaps(f):
		return
	}
	start := t.Minute - t.Minute%s.step
	period := s.periods[start]
	if period == nil {
		period = &Period{Start: time.Unix(start*60, 0).UTC()}
		s.periods[start] = period
	}
	switch t.Verdict {
	case entity.Allowed:
		period.Allowed += count
	case entity.Adjusted:
		period.Adjusted += count
	default:
		period.Denied += count
		s.refusals[Common[entity.Code]{What: t.Code, Queue: t.Queue}] += count
	}
	if t.Difference != "" {
		s.differences[Common[audit.Difference]{What: t.Difference, Queue: t.Queue}] += count
	}
}

func (s *aggregator) summary() *Summary {
	summary := &Summary{Refusals: ranked(s.refusals), Differences: ranked(s.differences)}
	for _, start := range slices.Sorted(maps.Keys(s.periods)) {
		period := s.periods[start]
		summary.Periods = append(summary.Periods, *period)
		summary.Total.Allowed += period.Allowed
		summary.Total.Adjusted += period.Adjusted
		summary.Total.Denied += period.Denied
	}
	return summary
}

func ranked[T ~string](counts map[Common[T]]int64) []Common[T] {
	var list []Common[T]
	for common, count := range counts {
		common.Count = count
		list = append(list, common)
	}
	slices.SortFunc(list, func(a, b Common[T]) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.What, b.What), cmp.Compare(a.Queue, b.Queue))
	})
	return list
}
