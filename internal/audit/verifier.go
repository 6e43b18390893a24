package audit

import (
	"context"
	"fmt"
	"slices"
)

// A verifier checks one chain. Each record states its own number under its
// hash, which is what tells a removal from an insertion or a move. After a
// fault it takes up the chain from the stored hash, so that one fault is one
// finding.
type verifier struct {
	db        *database
	chain     *chain
	vouched   map[int64][]string // hashes from checkpoints
	revisions map[string]bool    // those that records name

	report   ChainReport
	findings []Finding
	previous link  // the highest record so far
	before   link  // and the one before it
	gaps     []gap // numbers that were skipped
	retained int64 // the last record that a Retention accounts for
	shifted  int64 // the first record that is not stored under its own number
	segment  segment
}

type gap struct{ from, through, found int64 }

func newVerifier(db *database, c *chain, vouched []Head, revisions map[string]bool) *verifier {
	v := &verifier{db: db, chain: c, vouched: map[int64][]string{}, revisions: revisions, previous: c.base}
	v.report = ChainReport{Head: Head{c.name, c.head.seq, c.head.hash}, RemovedThrough: c.base.seq}
	if c.base.seq == 0 {
		v.previous.hash = firstHash
	}
	for _, head := range vouched {
		v.vouched[head.Seq] = append(v.vouched[head.Seq], head.Hash)
	}
	return v
}

// find adds a finding about the records from one through another.
func (v *verifier) find(fault Fault, from, through int64, format string, args ...any) {
	subject := fmt.Sprintf("record %s:%d", v.chain.name, from)
	if through > from {
		subject = fmt.Sprintf("records %s:%d to %d", v.chain.name, from, through)
	}
	if len(v.findings) < maxFindings {
		v.findings = append(v.findings, Finding{fault, v.chain.name, from, subject + ": " + fmt.Sprintf(format, args...)})
	}
}

func (v *verifier) run(ctx context.Context, step func()) error {
	c := v.chain
	v.checkVouched(v.previous)
	err := v.db.eachRow(ctx, c, c.base.seq+1, c.head.seq, func(r row) error {
		step()
		v.report.Records++
		record, err := r.decode()
		if err != nil {
			v.checkLink(r, v.previous.seq+1, fmt.Sprintf("it can't be read (%v)", err))
			return nil // it is a finding
		}
		if !v.checkLink(r, record.Seq, "id "+record.ID) {
			return nil
		}
		v.retained = max(v.retained, record.RemovedThrough)
		if revision := record.PolicyRevision(); revision != "" && record.Error == "" {
			v.revisions[revision] = true
		}
		if v.segment.add(r.seq, record) && len(v.findings)+len(v.gaps) == 0 {
			return v.checkIndex(ctx, v.segment.encode())
		}
		return nil
	})
	if err != nil {
		return err
	}
	v.checkEnds()
	return v.checkStrayIndex(ctx)
}

// checkLink reports whether a row that claims to be record seq is sound.
func (v *verifier) checkLink(r row, seq int64, what string) bool {
	last := v.previous
	follows := func(l link) bool { return hashAfter(l.hash, r.line) == r.hash }
	switch {
	case follows(last):
	case seq == last.seq && follows(v.before) && v.retract(seq):
		v.find(Inserted, seq, seq, "a record that the daemon did not write was inserted before it")
		last = v.before
	case seq <= last.seq:
		if i := slices.IndexFunc(v.gaps, func(g gap) bool { return g.from <= seq && seq <= g.through }); i >= 0 {
			v.gaps[i].found++
			v.find(Reordered, seq, seq, "out of order: it is stored after record %d (%s)", last.seq, what)
		} else {
			v.find(Inserted, seq, seq, "a second record with this number was inserted after record %d (%s)", last.seq, what)
		}
		return false
	case seq > last.seq+1 && seq <= v.chain.head.seq:
		if len(v.gaps) < maxFindings {
			v.gaps = append(v.gaps, gap{from: last.seq + 1, through: seq - 1})
		}
	default:
		seq = last.seq + 1
		v.find(Changed, seq, seq, "changed, or the record before it was: its hash does not match (%s)", what)
		v.before, v.previous = last, link{seq, r.hash}
		return false
	}
	if seq != r.seq && v.shifted == 0 {
		v.shifted = seq
	}
	v.before, v.previous = last, link{seq, r.hash}
	v.checkVouched(v.previous)
	return true
}

// retract takes back the finding that record seq was changed.
func (v *verifier) retract(seq int64) bool {
	n := len(v.findings) - 1
	if n < 0 || v.findings[n].Fault != Changed || v.findings[n].Seq != seq {
		return false
	}
	v.findings = v.findings[:n]
	return true
}

func (v *verifier) checkVouched(l link) {
	for _, hash := range v.vouched[l.seq] {
		if hash != l.hash {
			v.find(Rewritten, v.report.VouchedThrough+1, l.seq, "rewritten: the chain does not lead to the checkpoint's hash")
			return
		}
		v.report.VouchedThrough = l.seq
	}
}

// checkEnds reports what only the whole chain can show.
func (v *verifier) checkEnds() {
	c, last := v.chain, v.previous
	for _, g := range v.gaps {
		if g.found <= g.through-g.from {
			v.find(Removed, g.from, g.through, "%d missing", g.through-g.from+1-g.found)
		}
	}
	if c.base.seq > v.retained {
		v.find(Removed, v.retained+1, c.base.seq, "missing, and no retention record accounts for that")
	}
	var latest int64 = -1
	for seq := range v.vouched {
		latest = max(latest, seq)
	}
	sound := len(v.findings) == 0
	switch {
	case latest > last.seq:
		v.find(Removed, last.seq+1, max(latest, c.head.seq), "missing: a checkpoint has them, so the end of the chain was cut")
	case c.head.seq > last.seq && (sound || v.shifted == 0):
		v.find(Removed, last.seq+1, c.head.seq, "missing from the end of the chain")
	case sound && c.head != last:
		v.find(Changed, last.seq, last.seq, "changed: its hash is not the chain's head")
	case sound && v.shifted > 0:
		v.find(Reordered, v.shifted, v.shifted, "stored under another number than its own")
	case latest >= 0 && latest < c.base.seq:
		v.find(Unproven, c.base.seq+1, last.seq, "no checkpoint vouches for this chain: retention has removed record %d, the latest in one", latest)
	}
}
