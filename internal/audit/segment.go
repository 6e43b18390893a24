package audit

import (
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// A chain is indexed in segments of segmentSize records. A segment with no
// index, such as the one that is still growing, is simply read through. So the
// index never has to be durable or complete, only true.
//
// For each term, a segment's postings list the records that have it. They are
// spread over a few rows by the term's hash, so that a look-up reads one small
// row for each segment. Terms with one hash share a list, and so readers test
// each record that they are led to.
const (
	segmentSize = 2048
	bucketBits  = 5
	buckets     = 1 << bucketBits
)

func segmentOf(seq int64) int64    { return (seq - 1) / segmentSize }
func firstSeq(segment int64) int64 { return segment*segmentSize + 1 }
func lastSeq(segment int64) int64  { return (segment + 1) * segmentSize }

func minuteOf(t time.Time) int64 { return t.Truncate(time.Minute).Unix() / 60 }

// A span is the earliest and the latest minute of a segment's records.
type span struct{ first, last int64 }

// A termHash has the bucket above a fingerprint of 32 bits.
type termHash uint64

func (t term) hash() termHash {
	const spread = 0x9E3779B97F4A7C15 // tells fields apart in every bit
	return termHash((xxhash.Sum64String(t.value) ^ uint64(t.field)*spread) >> (32 - bucketBits))
}

func (h termHash) bucket() int64 { return int64(h >> 32) }

// A segment gathers the index of one segment in memory.
type segment struct {
	number  int64
	records int
	span    span
	offsets map[termHash][]uint16
	tallies map[tally]int64
	terms   []term // scratch
}

// add takes the next record, and reports whether it completes the segment.
func (s *segment) add(seq int64, record *Record) bool {
	minute := minuteOf(record.Time)
	if s.offsets == nil || s.number != segmentOf(seq) {
		*s = segment{
			number: segmentOf(seq), span: span{minute, minute},
			offsets: make(map[termHash][]uint16, len(s.offsets)), tallies: map[tally]int64{},
		}
	}
	s.span = span{min(s.span.first, minute), max(s.span.last, minute)}
	offset := uint16(seq - firstSeq(s.number))
	s.terms = record.appendTerms(s.terms[:0])
	for _, t := range s.terms {
		hash := t.hash()
		if list := s.offsets[hash]; len(list) == 0 || list[len(list)-1] != offset {
			s.offsets[hash] = append(list, offset)
		}
	}
	if record.Decision != nil {
		s.tallies[tallyOf(record)]++
	}
	s.records++
	return s.records == segmentSize
}

// An index is a complete segment as it is stored.
type index struct {
	number   int64
	span     span
	tallies  []byte
	postings [buckets][]byte
}

// encode gives the same bytes for the same records. Each list is a fingerprint,
// a length in bytes, and the steps from one offset to the next.
func (s *segment) encode() *index {
	ix := &index{number: s.number, span: s.span, tallies: encodeTallies(s.tallies)}
	var steps []byte
	for _, hash := range slices.Sorted(maps.Keys(s.offsets)) {
		steps = steps[:0]
		var previous uint16
		for _, offset := range s.offsets[hash] {
			steps = binary.AppendUvarint(steps, uint64(offset-previous))
			previous = offset
		}
		bucket := &ix.postings[hash.bucket()]
		*bucket = binary.BigEndian.AppendUint32(*bucket, uint32(hash))
		*bucket = append(binary.AppendUvarint(*bucket, uint64(len(steps))), steps...)
	}
	return ix
}

// lookUp returns the offsets that a bucket lists for a term.
func lookUp(postings []byte, hash termHash) (offsets []uint16) {
	for len(postings) > 4 {
		fingerprint := binary.BigEndian.Uint32(postings)
		steps, rest, ok := cutCounted(postings[4:])
		if !ok || fingerprint > uint32(hash) {
			break
		}
		for offset := uint64(0); fingerprint == uint32(hash) && len(steps) > 0; {
			step, n := binary.Uvarint(steps)
			if offset += step; n <= 0 || offset >= segmentSize {
				break
			}
			offsets, steps = append(offsets, uint16(offset)), steps[n:]
		}
		postings = rest
	}
	return offsets
}

// cutCounted splits off the bytes that a leading length counts.
func cutCounted(data []byte) (counted, rest []byte, ok bool) {
	length, n := binary.Uvarint(data)
	if n <= 0 || length > uint64(len(data)-n) {
		return nil, nil, false
	}
	return data[n : n+int(length)], data[n+int(length):], true
}

func (ix *index) write(ctx context.Context, conn *sql.Conn, c *chain) error {
	key := c.key(ix.number)
	if _, err := conn.ExecContext(ctx, `INSERT INTO audit_segments VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		key, ix.span.first, ix.span.last); err != nil {
		return err
	}
	if _, err := conn.ExecContext(ctx, `INSERT INTO audit_tallies VALUES ($1, $2) ON CONFLICT DO NOTHING`,
		key, append([]byte{}, ix.tallies...)); err != nil {
		return err
	}
	values, args := make([]string, buckets), make([]any, 0, 2*buckets)
	for bucket, postings := range ix.postings {
		values[bucket] = fmt.Sprintf("($%d, $%d)", len(args)+1, len(args)+2)
		args = append(args, c.postingsKey(int64(bucket), ix.number), append([]byte{}, postings...))
	}
	_, err := conn.ExecContext(ctx, `INSERT INTO audit_postings VALUES `+strings.Join(values, ", ")+` ON CONFLICT DO NOTHING`, args...)
	return err
}

// spans returns the span of each indexed segment from one through another.
func (d *database) spans(ctx context.Context, c *chain, from, through int64) (map[int64]span, error) {
	spans := map[int64]span{}
	err := each(ctx, d, `SELECT id, first_minute, last_minute FROM audit_segments WHERE id BETWEEN $1 AND $2`,
		[]any{c.key(from), c.key(through)}, func(rows *sql.Rows) error {
			var id int64
			var s span
			err := rows.Scan(&id, &s.first, &s.last)
			spans[id&maxSeq] = s
			return err
		})
	return spans, err
}
