package audit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
)

// Fault is a kind of Finding.
type Fault string

// The faults.
const (
	Changed      Fault = "changed"
	Removed      Fault = "removed"
	Inserted     Fault = "inserted"
	Reordered    Fault = "reordered"
	Rewritten    Fault = "rewritten" // the chain holds together, but is not the one in a checkpoint
	Unproven     Fault = "unproven"  // retention has removed all that the checkpoints vouch for
	WrongIndex   Fault = "index"
	WrongSources Fault = "sources"
)

// A Finding is something wrong with a log.
type Finding struct {
	Fault Fault  `json:"fault"`
	Chain string `json:"chain,omitempty"`
	// Seq is the first record concerned.
	Seq     int64  `json:"seq,omitzero"`
	Message string `json:"message"`
}

// A Report is what Verify found. The log is whole if there are no Findings.
type Report struct {
	Chains   []ChainReport `json:"chains"`
	Findings []Finding     `json:"findings"`
}

// A ChainReport says how much of a chain was verified.
type ChainReport struct {
	Head
	Records int64 `json:"records"`
	// RemovedThrough is the last record that retention has removed.
	RemovedThrough int64 `json:"removed_through"`
	// VouchedThrough is the last record that matches a checkpoint.
	VouchedThrough int64 `json:"vouched_through"`
}

// maxFindings keeps the memory of a verification constant. It is for each chain.
const maxFindings = 100

// Verify reads the whole log, and checks its chains, its index, its sources and
// that it agrees with the checkpoints. Progress may be nil.
func (s *Store) Verify(ctx context.Context, checkpoints []Checkpoint, progress func(done, total int64)) (*Report, error) {
	chains, err := s.db.chains(ctx)
	if err != nil {
		return nil, err
	}
	vouched := map[string][]Head{}
	for _, checkpoint := range checkpoints {
		for _, head := range checkpoint.Heads {
			vouched[head.Chain] = append(vouched[head.Chain], head)
		}
	}
	var done, total int64
	for _, c := range chains {
		total += c.head.seq - c.base.seq
	}
	step := func() {
		if done++; progress != nil {
			progress(done, total)
		}
	}

	report, revisions := new(Report), map[string]bool{}
	for _, c := range chains {
		v, err := s.verifyChain(ctx, c, vouched[c.name], revisions, step)
		if err != nil {
			return nil, err
		}
		report.Chains, report.Findings = append(report.Chains, v.report), append(report.Findings, v.findings...)
		delete(vouched, c.name)
	}
	for _, name := range slices.Sorted(maps.Keys(vouched)) {
		report.Findings = append(report.Findings, Finding{Fault: Removed, Chain: name,
			Message: fmt.Sprintf("chain %s is in a checkpoint, but not in this log", name)})
	}
	if err := s.verifyOwners(ctx, report); err != nil {
		return nil, err
	}
	return report, s.verifySources(ctx, revisions, report)
}

// verifyChain starts again if retention moves the chain's base meanwhile, which
// would look like a loss.
func (s *Store) verifyChain(ctx context.Context, c *chain, vouched []Head, revisions map[string]bool, step func()) (*verifier, error) {
	for {
		v := newVerifier(s.db, c, vouched, revisions)
		if err := v.run(ctx, step); err != nil {
			return nil, err
		}
		now, err := s.db.chain(ctx, c.name)
		if err != nil || len(v.findings) == 0 || now.base == c.base {
			return v, err
		}
		c = now
	}
}

// verifyOwners looks for records outside every chain. Each look is one
// statement, so that it sees records and heads as of one moment.
func (s *Store) verifyOwners(ctx context.Context, report *Report) error {
	err := each(ctx, s.db, `SELECT name,
		(SELECT MIN(r.id) FROM audit_records r WHERE r.id BETWEEN origin AND origin + base_seq),
		(SELECT MIN(r.id) FROM audit_records r WHERE r.id BETWEEN origin + head_seq + 1 AND origin + `+itoa(maxSeq)+`)
		FROM (SELECT name, base_seq, head_seq, CAST(id AS BIGINT) << `+itoa(chainShift)+` AS origin FROM audit_chains) c ORDER BY origin`, nil,
		func(rows *sql.Rows) error {
			var name string
			var strays [2]sql.NullInt64
			err := rows.Scan(&name, &strays[0], &strays[1])
			for _, stray := range strays {
				if seq := stray.Int64 & maxSeq; stray.Valid {
					report.Findings = append(report.Findings, Finding{Inserted, name, seq,
						fmt.Sprintf("record %s:%d lies outside its chain, so the daemon did not put it there", name, seq)})
				}
			}
			return err
		})
	for from := int64(math.MinInt64); err == nil && len(report.Findings) < maxFindings; {
		var first sql.NullInt64
		var known int
		err = s.db.QueryRowContext(ctx, `SELECT first, (SELECT COUNT(*) FROM audit_chains WHERE id = first >> `+itoa(chainShift)+`)
			FROM (SELECT MIN(id) AS first FROM audit_records WHERE id >= $1) r`, from).Scan(&first, &known)
		if err != nil || !first.Valid {
			break
		}
		if known == 0 {
			report.Findings = append(report.Findings, Finding{Fault: Removed,
				Message: fmt.Sprintf("the records from id %d belong to no chain: its row in audit_chains was removed, or they were inserted", first.Int64)})
		}
		if from = (first.Int64 | maxSeq) + 1; from < first.Int64 {
			break
		}
	}
	return err
}

func (s *Store) verifySources(ctx context.Context, revisions map[string]bool, report *Report) error {
	for _, revision := range slices.Sorted(maps.Keys(revisions)) {
		switch _, err := s.Sources(ctx, revision); {
		case errors.Is(err, ErrNotFound):
			report.Findings = append(report.Findings, Finding{Fault: WrongSources, Message: "the sources of revision " + revision + " are missing"})
		case errors.Is(err, errSourcesChanged):
			report.Findings = append(report.Findings, Finding{Fault: WrongSources, Message: err.Error()})
		case err != nil:
			return err
		}
	}
	return nil
}
