package query

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/audit/index"
	"github.com/yarn-authzd/authzd/internal/audit/store"
)

// A chainScan finds the records of one chain that match a filter.
type chainScan struct {
	db            *store.DB
	chain         *store.Chain
	filter        audit.Filter
	from, through int64
	backward      bool
	skip          map[int64]bool // segments to leave out
}

// window is how many segments' postings are read at a time.
const window = 64

func (w *chainScan) records(ctx context.Context) iter.Seq2[*audit.Record, error] {
	return func(yield func(*audit.Record, error) bool) {
		mayMatch, matches := w.filter.Prefilter(), w.filter.Matcher()
		for page, err := range w.pages(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range page {
				if !mayMatch(r.Line) {
					continue
				}
				record, err := r.Decode()
				if err != nil {
					yield(nil, fmt.Errorf("record %s:%d can't be read (run authzd audit verify): %w", w.chain.Name, r.Seq, err))
					return
				}
				// A cursor must follow the row, whatever a damaged record claims.
				record.Chain, record.Seq = w.chain.Name, r.Seq
				if matches(record) && !yield(record, nil) {
					return
				}
			}
		}
	}
}

// pages yields the rows that may match, in the scan's order.
func (w *chainScan) pages(ctx context.Context) iter.Seq2[[]store.Row, error] {
	return func(yield func([]store.Row, error) bool) {
		for low, high := index.SegmentOf(w.from), index.SegmentOf(w.through); w.from <= w.through && low <= high; {
			first, last := low, high
			if w.backward {
				first = max(low, high-window+1)
				high = first - 1
			} else {
				last = min(high, low+window-1)
				low = last + 1
			}
			seqs, err := w.candidates(ctx, first, last)
			if err != nil {
				yield(nil, err)
				return
			}
			if w.backward {
				slices.Reverse(seqs)
			}
			for some := range slices.Chunk(seqs, store.PageSize) {
				if !yield(w.fetch(ctx, some)) {
					return
				}
			}
		}
	}
}

// candidates returns the numbers of the records in some segments that the index
// does not rule out.
func (w *chainScan) candidates(ctx context.Context, first, last int64) ([]int64, error) {
	listed, err := w.outOfRange(ctx, first, last) // for a segment that is absent, every record is a candidate
	if err != nil {
		return nil, err
	}
	for _, clause := range w.filter.Clauses() {
		if err := w.narrow(ctx, listed, clause, first, last); err != nil {
			return nil, err
		}
	}
	var seqs []int64
	for number := first; number <= last; number++ {
		from, through := max(w.from, index.FirstSeq(number)), min(w.through, index.LastSeq(number))
		offsets, indexed := listed[number]
		for seq := from; !indexed && seq <= through; seq++ {
			seqs = append(seqs, seq)
		}
		for _, offset := range offsets {
			if seq := index.FirstSeq(number) + int64(offset); from <= seq && seq <= through {
				seqs = append(seqs, seq)
			}
		}
	}
	return seqs, nil
}

// outOfRange lists no records for each segment that the scan skips or its time leaves out.
func (w *chainScan) outOfRange(ctx context.Context, first, last int64) (map[int64][]uint16, error) {
	listed := map[int64][]uint16{}
	if w.skip == nil && w.filter.Since.IsZero() && w.filter.Until.IsZero() {
		return listed, nil
	}
	spans, err := index.ReadSpans(ctx, w.db, w.chain, first, last)
	for number, minutes := range spans {
		if w.skip[number] || !minutes.Overlaps(&w.filter) {
			listed[number] = nil
		}
	}
	return listed, err
}

// narrow keeps the listed records that have one of a clause's terms. It leaves
// alone a segment whose index can't answer for all of them.
func (w *chainScan) narrow(ctx context.Context, listed map[int64][]uint16, clause audit.Clause, first, last int64) error {
	for first <= last && isEmptied(listed, first) {
		first++
	}
	if first > last {
		return nil
	}
	found, answers := map[int64][]uint16{}, map[int64]int{}
	for _, term := range clause {
		err := w.lookUp(ctx, index.HashOf(term), first, last, func(segment int64, offsets []uint16) {
			found[segment] = index.Union(found[segment], offsets)
			answers[segment]++
		})
		if err != nil {
			return err
		}
	}
	for segment, offsets := range found {
		if answers[segment] < len(clause) {
			continue
		}
		if before, narrowed := listed[segment]; narrowed {
			offsets = slices.DeleteFunc(offsets, func(offset uint16) bool {
				_, kept := slices.BinarySearch(before, offset)
				return !kept
			})
		}
		listed[segment] = offsets
	}
	return nil
}

func isEmptied(listed map[int64][]uint16, segment int64) bool {
	offsets, narrowed := listed[segment]
	return narrowed && len(offsets) == 0
}

// lookUp visits the offsets that each indexed segment lists for a term.
func (w *chainScan) lookUp(ctx context.Context, hash index.TermHash, first, last int64, visit func(segment int64, offsets []uint16)) error {
	origin := index.PostingsKey(w.chain, hash.Bucket(), 0)
	return store.ForEach(ctx, w.db, `SELECT id, postings FROM audit_postings WHERE id BETWEEN $1 AND $2`, []any{origin + first, origin + last},
		func(rows *sql.Rows) error {
			var id int64
			var postings sql.RawBytes
			if err := rows.Scan(&id, &postings); err != nil {
				return err
			}
			visit(id-origin, index.Lookup(postings, hash))
			return nil
		})
}

func (w *chainScan) fetch(ctx context.Context, seqs []int64) (page []store.Row, err error) {
	if low, high := slices.Min(seqs), slices.Max(seqs); high-low+1 == int64(len(seqs)) {
		page, err = w.db.Rows(ctx, `id BETWEEN $1 AND $2`, len(seqs), w.chain.Key(low), w.chain.Key(high))
	} else {
		ids := make([]string, len(seqs))
		for i, seq := range seqs {
			ids[i] = strconv.FormatInt(w.chain.Key(seq), 10)
		}
		page, err = w.db.Rows(ctx, `id IN (`+strings.Join(ids, ",")+`)`, len(seqs))
	}
	if w.backward {
		slices.Reverse(page)
	}
	return page, err
}
