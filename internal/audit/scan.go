package audit

import (
	"context"
	"errors"
	"fmt"
	"iter"
)

// A Query asks for records. Those of one daemon come in the order in which it
// wrote them, and those of several are merged by time.
type Query struct {
	Filter
	NewestFirst bool
	// Cursor is the Next of an earlier query in the same order.
	Cursor string
	// Limit is the most records to return; 0 is all.
	Limit int
	// MaxBytes, if set, is a second limit, on the size of the records in all.
	MaxBytes int
	// Progress, if set, is told how much of the log has been passed.
	Progress func(done, total int64)
}

// A Result says where a query ended.
type Result struct {
	// Next resumes after the last record. Oldest first, it also finds what is
	// written later.
	Next string
	// End is a cursor, for oldest first, at the end of the log as the query saw it.
	End string
	// More says that the limit left out a matching record.
	More bool
	// Missed counts the records that retention removed before the cursor reached them.
	Missed int64
}

// Scan calls visit for each record that a query asks for, in constant memory.
// It stops at visit's first error, and returns it.
func (s *Store) Scan(ctx context.Context, query Query, visit func(*Record) error) (Result, error) {
	var result Result
	if err := query.Validate(); err != nil {
		return result, err
	}
	position, err := parseCursor(query.Cursor, query.NewestFirst)
	if err != nil {
		return result, err
	}
	chains, err := s.db.chains(ctx)
	if err != nil {
		return result, err
	}
	if err := position.check(chains, query.NewestFirst); err != nil {
		return result, err
	}

	end := cursor{}
	for _, c := range chains {
		end[c.name] = c.head.seq
	}
	result.End = end.text(false)

	var total, done int64
	var streams []*stream
	for _, c := range chains {
		w := walk{db: s.db, chain: c, filter: query.Filter, from: c.base.seq + 1, through: c.head.seq, backward: query.NewestFirst}
		if passed, resumed := position[c.name]; resumed && w.backward {
			w.through = min(w.through, passed-1)
		} else if resumed {
			w.from = max(w.from, passed+1)
			result.Missed += w.from - passed - 1
		}
		total += max(0, w.through-w.from+1)
		next, stop := iter.Pull2(w.records(ctx))
		defer stop()
		st := &stream{walk: &w, next: next}
		if err := st.advance(position); err != nil {
			return result, err
		}
		streams = append(streams, st)
	}

	for count, size := 0, 0; ; count++ {
		st := foremost(streams)
		full := query.Limit > 0 && count == query.Limit || query.MaxBytes > 0 && size >= query.MaxBytes
		if result.More = st != nil; !result.More || full {
			result.Next = position.text(query.NewestFirst)
			return result, nil
		}
		if err := visit(st.record); err != nil {
			return result, err
		}
		size += len(st.record.line)
		before := position[st.chain.name]
		if err := st.advance(position); err != nil {
			return result, err
		}
		if after := position[st.chain.name]; query.Progress != nil {
			done += max(after-before, before-after)
			query.Progress(done, total)
		}
	}
}

// A stream is a walk with its next record in hand.
type stream struct {
	*walk
	next   func() (*Record, error, bool)
	record *Record // nil at the end
}

// advance takes the next record, and moves the cursor up to just before it.
func (s *stream) advance(position cursor) (err error) {
	s.record, err, _ = s.next()
	switch {
	case s.record != nil && s.backward:
		position[s.chain.name] = s.record.Seq + 1
	case s.record != nil:
		position[s.chain.name] = s.record.Seq - 1
	case s.backward:
		position[s.chain.name] = 0
	default:
		position[s.chain.name] = s.through
	}
	return err
}

func foremost(streams []*stream) (first *stream) {
	for _, s := range streams {
		if s.record != nil && (first == nil || s.record.Time.Before(first.record.Time) != s.backward) {
			first = s
		}
	}
	return first
}

// List returns the records that a query asks for, which should have a limit.
func (s *Store) List(ctx context.Context, query Query) ([]*Record, Result, error) {
	var records []*Record
	result, err := s.Scan(ctx, query, func(r *Record) error {
		records = append(records, r)
		return nil
	})
	return records, result, err
}

// ErrNotFound is the error for a record or a revision that the log lacks.
var ErrNotFound = errors.New("not in the audit log")

// Get returns the record with an ID, or at a place such as "rm1-7f3a:52".
func (s *Store) Get(ctx context.Context, id string) (*Record, error) {
	if name, seq, ok := parsePlace(id); ok {
		if c, err := s.db.chain(ctx, name); err == nil {
			w := walk{db: s.db, chain: c, from: max(seq, 1), through: seq}
			for record, err := range w.records(ctx) {
				return record, err
			}
		}
	}
	if id != "" {
		chains, err := s.db.chains(ctx)
		if err != nil {
			return nil, err
		}
		for _, c := range chains {
			w := walk{db: s.db, chain: c, filter: Filter{ID: id}, from: c.base.seq + 1, through: c.head.seq, backward: true}
			for record, err := range w.records(ctx) {
				return record, err
			}
		}
	}
	return nil, fmt.Errorf("record %.200q is %w", id, ErrNotFound)
}
