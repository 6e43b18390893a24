package audit

import (
	"bytes"
	"context"
	"database/sql"
	"slices"
)

const misleads = "the index does not match, so filters and counts may leave records out"

// checkIndex compares what is stored for a segment with what its records give.
// A part that is missing misleads nobody: readers then go to the records.
func (v *verifier) checkIndex(ctx context.Context, want *index) error {
	c, same := v.chain, true
	spans, err := v.db.spans(ctx, c, want.number, want.number)
	if err != nil {
		return err
	}
	if stored, ok := spans[want.number]; ok && stored != want.span {
		same = false
	}
	err = each(ctx, v.db, `SELECT id, postings FROM audit_postings WHERE id IN (`+c.postingsKeys(want.number)+`)
		UNION ALL SELECT -1, tallies FROM audit_tallies WHERE id = `+itoa(c.key(want.number)), nil,
		func(rows *sql.Rows) error {
			var id int64
			var stored sql.RawBytes
			err := rows.Scan(&id, &stored)
			if id < 0 {
				same = same && bytes.Equal(stored, want.tallies)
			} else {
				same = same && bytes.Equal(stored, want.postings[id&maxSeq>>bucketShift])
			}
			return err
		})
	if !same {
		v.find(WrongIndex, firstSeq(want.number), lastSeq(want.number), misleads)
	}
	return err
}

// checkStrayIndex looks for an index on the segments at the chain's two ends,
// which are not whole and so must have none.
func (v *verifier) checkStrayIndex(ctx context.Context) error {
	c := v.chain
	for _, number := range slices.Compact([]int64{segmentOf(c.base.seq + 1), segmentOf(c.head.seq + 1)}) {
		var parts int
		// The chain is read again in the same statement, since it may have grown.
		err := v.db.QueryRowContext(ctx, `SELECT COALESCE(MAX(
				(SELECT COUNT(*) FROM audit_segments s WHERE s.id = $1) +
				(SELECT COUNT(*) FROM audit_postings p WHERE p.id IN (`+c.postingsKeys(number)+`))), 0)
			FROM audit_chains WHERE id = $2 AND (base_seq >= $3 OR head_seq < $4)`,
			c.key(number), c.id, firstSeq(number), lastSeq(number)).Scan(&parts)
		if err != nil {
			return err
		}
		if parts > 0 && len(v.findings) == 0 {
			v.find(WrongIndex, max(firstSeq(number), c.base.seq+1), min(lastSeq(number), c.head.seq), misleads)
		}
	}
	return nil
}
