package audit

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A walk finds the records of one chain that match a filter.
type walk struct {
	db            *database
	chain         *chain
	filter        Filter
	from, through int64
	backward      bool
	skip          map[int64]bool // segments to leave out
}

// window is how many segments' postings are read at a time.
const window = 64

func (w *walk) records(ctx context.Context) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		mayMatch, matches := w.filter.sieve(), w.filter.matcher()
		for page, err := range w.pages(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range page {
				if !mayMatch(r.line) {
					continue
				}
				record, err := r.decode()
				if err != nil {
					yield(nil, fmt.Errorf("record %s:%d can't be read (run authzd audit verify): %w", w.chain.name, r.seq, err))
					return
				}
				// A cursor must follow the row, whatever a damaged record claims.
				record.Chain, record.Seq = w.chain.name, r.seq
				if matches(record) && !yield(record, nil) {
					return
				}
			}
		}
	}
}

// pages yields the rows that may match, in the walk's order.
func (w *walk) pages(ctx context.Context) iter.Seq2[[]row, error] {
	return func(yield func([]row, error) bool) {
		for low, high := segmentOf(w.from), segmentOf(w.through); w.from <= w.through && low <= high; {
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
			for some := range slices.Chunk(seqs, pageSize) {
				if !yield(w.fetch(ctx, some)) {
					return
				}
			}
		}
	}
}

// candidates returns the numbers of the records in some segments that the index
// does not rule out.
func (w *walk) candidates(ctx context.Context, first, last int64) ([]int64, error) {
	listed, err := w.outOfRange(ctx, first, last) // for a segment that is absent, every record is a candidate
	if err != nil {
		return nil, err
	}
	left := int(last-first+1) - len(listed)
	for _, t := range w.filter.terms() {
		if left == 0 {
			break
		}
		if left, err = w.narrow(ctx, listed, t.hash(), first, last); err != nil {
			return nil, err
		}
	}
	var seqs []int64
	for number := first; number <= last; number++ {
		from, through := max(w.from, firstSeq(number)), min(w.through, lastSeq(number))
		offsets, indexed := listed[number]
		for seq := from; !indexed && seq <= through; seq++ {
			seqs = append(seqs, seq)
		}
		for _, offset := range offsets {
			if seq := firstSeq(number) + int64(offset); from <= seq && seq <= through {
				seqs = append(seqs, seq)
			}
		}
	}
	return seqs, nil
}

// outOfRange lists no records for each segment that the walk skips or its time leaves out.
func (w *walk) outOfRange(ctx context.Context, first, last int64) (map[int64][]uint16, error) {
	listed := map[int64][]uint16{}
	if w.skip == nil && w.filter.Since.IsZero() && w.filter.Until.IsZero() {
		return listed, nil
	}
	spans, err := w.db.spans(ctx, w.chain, first, last)
	for number, minutes := range spans {
		if w.skip[number] || !w.filter.overlaps(minutes) {
			listed[number] = nil
		}
	}
	return listed, err
}

// narrow keeps the listed records that have a term, and returns how many are left.
func (w *walk) narrow(ctx context.Context, listed map[int64][]uint16, hash termHash, first, last int64) (left int, err error) {
	origin := w.chain.postingsKey(hash.bucket(), 0)
	err = each(ctx, w.db, `SELECT id, postings FROM audit_postings WHERE id BETWEEN $1 AND $2`, []any{origin + first, origin + last},
		func(rows *sql.Rows) error {
			var id int64
			var postings sql.RawBytes
			if err := rows.Scan(&id, &postings); err != nil {
				return err
			}
			offsets := lookUp(postings, hash)
			if before, narrowed := listed[id-origin]; narrowed {
				offsets = slices.DeleteFunc(offsets, func(offset uint16) bool {
					_, found := slices.BinarySearch(before, offset)
					return !found
				})
			}
			listed[id-origin] = offsets
			left += len(offsets)
			return nil
		})
	return left, err
}

func (w *walk) fetch(ctx context.Context, seqs []int64) (page []row, err error) {
	if low, high := slices.Min(seqs), slices.Max(seqs); high-low+1 == int64(len(seqs)) {
		page, err = w.db.rows(ctx, `id BETWEEN $1 AND $2`, len(seqs), w.chain.key(low), w.chain.key(high))
	} else {
		ids := make([]string, len(seqs))
		for i, seq := range seqs {
			ids[i] = itoa(w.chain.key(seq))
		}
		page, err = w.db.rows(ctx, `id IN (`+strings.Join(ids, ",")+`)`, len(seqs))
	}
	if w.backward {
		slices.Reverse(page)
	}
	return page, err
}
