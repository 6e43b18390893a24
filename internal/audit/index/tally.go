package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/audit"
)

// A Tally is what a Summary needs to know of a decision. Each segment's index
// says how many of its records have each tally.
type Tally struct {
	Minute     int64
	Kind       audit.Kind
	Verdict    entity.Verdict
	Code       entity.Code      // of a refusal
	Difference audit.Difference // the first
	Queue      string           // of a refusal or a difference
}

// TallyOf returns the tally of a record that has a decision.
func TallyOf(r *audit.Record) Tally {
	t := Tally{Minute: minuteOf(r.Time), Kind: r.Kind, Verdict: r.Verdict}
	if refusal := r.Refusal(); refusal != nil {
		t.Code, t.Queue = refusal.Code, r.Decision.Queue
	}
	if len(r.Differences) > 0 {
		t.Difference, t.Queue = r.Differences[0], r.Decision.Queue
	}
	return t
}

// Outcome is that of the records with this tally.
func (t Tally) Outcome() entity.Verdict {
	if t.Difference == "" {
		return t.Verdict
	}
	return t.Difference.Outcome()
}

func encodeTallies(tallies map[Tally]int64) []byte {
	encoded := make([][]byte, 0, len(tallies))
	for t, count := range tallies {
		one := binary.AppendVarint(binary.AppendVarint(nil, t.Minute), count)
		for _, text := range []string{string(t.Kind), string(t.Verdict), string(t.Code), string(t.Difference), t.Queue} {
			one = append(binary.AppendUvarint(one, uint64(len(text))), text...)
		}
		encoded = append(encoded, one)
	}
	slices.SortFunc(encoded, bytes.Compare)
	return slices.Concat(encoded...)
}

var errDamagedIndex = errors.New("the audit log's index is damaged: run authzd audit verify")

// DecodeTallies visits each tally of a stored segment, with its count.
func DecodeTallies(data []byte, visit func(Tally, int64)) error {
	for len(data) > 0 {
		var numbers [2]int64
		for i := range numbers {
			var n int
			numbers[i], n = binary.Varint(data)
			if n <= 0 {
				return errDamagedIndex
			}
			data = data[n:]
		}
		var texts [5][]byte
		for i := range texts {
			var ok bool
			texts[i], data, ok = cutCounted(data)
			if !ok {
				return errDamagedIndex
			}
		}
		visit(Tally{
			numbers[0], audit.Kind(texts[0]), entity.Verdict(texts[1]), entity.Code(texts[2]), audit.Difference(texts[3]), string(texts[4]),
		}, numbers[1])
	}
	return nil
}
