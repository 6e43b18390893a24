package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/yarn-authzd/authzd/internal/audit/index"
	"github.com/yarn-authzd/authzd/internal/audit/store"
)

// A verifier checks one chain. Each record states its own number under its
// hash, which is what tells a removal from an insertion or a move. After a
// fault it takes up the chain from the stored hash, so that one fault is one
// finding.
type verifier struct {
	db           *store.DB
	chain        *store.Chain
	checkpointed map[int64][]string // hashes from checkpoints
	revisions    map[string]bool    // those that records name

	report   ChainReport
	findings []Finding
	previous store.Link // the highest record so far
	before   store.Link // and the one before it
	gaps     []gap      // numbers that were skipped
	retained int64      // the last record that a Retention accounts for
	shifted  int64      // the first record that is not stored under its own number
	segment  index.Builder
}

type gap struct{ from, through, found int64 }

func newVerifier(db *store.DB, c *store.Chain, vouched []Head, revisions map[string]bool) *verifier {
	v := &verifier{db: db, chain: c, checkpointed: map[int64][]string{}, revisions: revisions, previous: c.Base}
	v.report = ChainReport{Head: Head{c.Name, c.Head.Seq, c.Head.Hash}, RemovedThrough: c.Base.Seq}
	if c.Base.Seq == 0 {
		v.previous.Hash = store.FirstHash
	}
	for _, head := range vouched {
		v.checkpointed[head.Seq] = append(v.checkpointed[head.Seq], head.Hash)
	}
	return v
}

// find adds a finding about the records from one through another.
func (v *verifier) find(fault Fault, from, through int64, format string, args ...any) {
	subject := fmt.Sprintf("record %s:%d", v.chain.Name, from)
	if through > from {
		subject = fmt.Sprintf("records %s:%d to %d", v.chain.Name, from, through)
	}
	if len(v.findings) < maxFindings {
		v.findings = append(v.findings, Finding{fault, v.chain.Name, from, subject + ": " + fmt.Sprintf(format, args...)})
	}
}

func (v *verifier) run(ctx context.Context, step func()) error {
	c := v.chain
	v.checkCheckpoints(v.previous)
	err := v.db.EachRow(ctx, c, c.Base.Seq+1, c.Head.Seq, func(r store.Row) error {
		step()
		v.report.Records++
		record, err := r.Decode()
		if err != nil {
			v.checkLink(r, v.previous.Seq+1, fmt.Sprintf("it can't be read (%v)", err))
			return nil // it is a finding
		}
		if !v.checkLink(r, record.Seq, "id "+record.ID) {
			return nil
		}
		v.retained = max(v.retained, record.RemovedThrough)
		if revision := record.PolicyRevision(); revision != "" && record.Error == "" {
			v.revisions[revision] = true
		}
		if v.segment.Add(r.Seq, record) && len(v.findings)+len(v.gaps) == 0 {
			return v.checkIndex(ctx)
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
func (v *verifier) checkLink(r store.Row, seq int64, what string) bool {
	last := v.previous
	follows := func(l store.Link) bool { return store.HashAfter(l.Hash, r.Line) == r.Hash }
	switch {
	case follows(last):
	case seq == last.Seq && follows(v.before) && v.retract(seq):
		v.find(Inserted, seq, seq, "a record that the daemon did not write was inserted before it")
		last = v.before
	case seq <= last.Seq:
		if i := slices.IndexFunc(v.gaps, func(g gap) bool { return g.from <= seq && seq <= g.through }); i >= 0 {
			v.gaps[i].found++
			v.find(Reordered, seq, seq, "out of order: it is stored after record %d (%s)", last.Seq, what)
		} else {
			v.find(Inserted, seq, seq, "a second record with this number was inserted after record %d (%s)", last.Seq, what)
		}
		return false
	case seq > last.Seq+1 && seq <= v.chain.Head.Seq:
		if len(v.gaps) < maxFindings {
			v.gaps = append(v.gaps, gap{from: last.Seq + 1, through: seq - 1})
		}
	default:
		seq = last.Seq + 1
		v.find(Changed, seq, seq, "changed, or the record before it was: its hash does not match (%s)", what)
		v.before, v.previous = last, store.Link{Seq: seq, Hash: r.Hash}
		return false
	}
	if seq != r.Seq && v.shifted == 0 {
		v.shifted = seq
	}
	v.before, v.previous = last, store.Link{Seq: seq, Hash: r.Hash}
	v.checkCheckpoints(v.previous)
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

func (v *verifier) checkCheckpoints(l store.Link) {
	for _, hash := range v.checkpointed[l.Seq] {
		if hash != l.Hash {
			v.find(Rewritten, v.report.VouchedThrough+1, l.Seq, "rewritten: the chain does not lead to the checkpoint's hash")
			return
		}
		v.report.VouchedThrough = l.Seq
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
	if c.Base.Seq > v.retained {
		v.find(Removed, v.retained+1, c.Base.Seq, "missing, and no retention record accounts for that")
	}
	var latest int64 = -1
	for seq := range v.checkpointed {
		latest = max(latest, seq)
	}
	sound := len(v.findings) == 0
	switch {
	case latest > last.Seq:
		v.find(Removed, last.Seq+1, max(latest, c.Head.Seq), "missing: a checkpoint has them, so the chain was truncated")
	case c.Head.Seq > last.Seq && (sound || v.shifted == 0):
		v.find(Removed, last.Seq+1, c.Head.Seq, "missing from the end of the chain")
	case sound && c.Head != last:
		v.find(Changed, last.Seq, last.Seq, "changed: its hash is not the chain's head")
	case sound && v.shifted > 0:
		v.find(Reordered, v.shifted, v.shifted, "stored under the wrong number")
	case latest >= 0 && latest < c.Base.Seq:
		v.find(Unproven, c.Base.Seq+1, last.Seq, "no checkpoint covers this chain: retention has removed record %d, the latest in one", latest)
	}
}
