package audit

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/entity"
)

// A Summary counts decisions.
type Summary struct {
	Total Verdicts
	// Periods are in order of time. One with no decision is left out.
	Periods []Period
	// Refusals count denials by the reason that refused, the commonest first.
	Refusals []Common[entity.Code]
	// Differences count Shadow records by their first difference, the commonest first.
	Differences []Common[Difference]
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
func (s *Store) Summarize(ctx context.Context, filter Filter, step time.Duration) (*Summary, error) {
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
	chains, err := s.db.chains(ctx)
	if err != nil {
		return nil, err
	}
	sum := summing{filter, int64(step / time.Minute), map[int64]*Period{}, map[Common[entity.Code]]int64{}, map[Common[Difference]]int64{}}
	for _, c := range chains {
		w := walk{db: s.db, chain: c, filter: filter, from: c.base.seq + 1, through: c.head.seq}
		if filter.Tallied() {
			if w.skip, err = sum.addTallies(ctx, s.db, c); err != nil {
				return nil, err
			}
		}
		for record, err := range w.records(ctx) {
			if err != nil {
				return nil, err
			}
			if record.Decision != nil {
				sum.add(tallyOf(record), 1)
			}
		}
	}
	return sum.summary(), nil
}

// Tallied reports whether the index's tallies can sum up the filter: it is on
// no more than kind, verdict, difference and time.
func (f *Filter) Tallied() bool {
	return *f == Filter{Kind: f.Kind, Verdict: f.Verdict, Differs: f.Differs, Since: f.Since, Until: f.Until}
}

type summing struct {
	filter      Filter
	step        int64 // in minutes
	periods     map[int64]*Period
	refusals    map[Common[entity.Code]]int64
	differences map[Common[Difference]]int64
}

// addTallies counts a chain's indexed segments, and returns which they were.
func (s *summing) addTallies(ctx context.Context, db *database, c *chain) (map[int64]bool, error) {
	counted := map[int64]bool{}
	err := each(ctx, db, `SELECT id, first_minute, last_minute, tallies FROM audit_segments JOIN audit_tallies USING (id)
		WHERE id BETWEEN $1 AND $2`, []any{c.key(segmentOf(c.base.seq + segmentSize)), c.key(segmentOf(c.head.seq+1)) - 1},
		func(rows *sql.Rows) error {
			var id int64
			var minutes span
			var tallies sql.RawBytes
			if err := rows.Scan(&id, &minutes.first, &minutes.last, &tallies); err != nil || !s.filter.overlaps(minutes) {
				return err
			}
			counted[id&maxSeq] = true
			return decodeTallies(tallies, s.add)
		})
	return counted, err
}

func (s *summing) add(t tally, count int64) {
	f := &s.filter
	switch {
	case f.Kind != "" && t.kind != f.Kind, f.Verdict != "" && t.verdict != f.Verdict, f.Differs && t.difference == "",
		t.kind == Shadow && f.Kind == "" && !f.Differs, !f.overlaps(span{t.minute, t.minute}):
		return
	}
	start := t.minute - t.minute%s.step
	period := s.periods[start]
	if period == nil {
		period = &Period{Start: time.Unix(start*60, 0).UTC()}
		s.periods[start] = period
	}
	switch t.verdict {
	case entity.Allowed:
		period.Allowed += count
	case entity.Adjusted:
		period.Adjusted += count
	default:
		period.Denied += count
		s.refusals[Common[entity.Code]{What: t.code, Queue: t.queue}] += count
	}
	if t.difference != "" {
		s.differences[Common[Difference]{What: t.difference, Queue: t.queue}] += count
	}
}

func (s *summing) summary() *Summary {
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
