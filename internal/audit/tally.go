package audit

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/yarn-authzd/authzd/entity"
)

// A tally is what a Summary needs to know of a decision. Each segment's index
// says how many of its records have each tally.
type tally struct {
	minute     int64
	kind       Kind
	verdict    entity.Verdict
	code       entity.Code // of a refusal
	difference Difference  // the first
	queue      string      // of a refusal or a difference
}

func tallyOf(r *Record) tally {
	t := tally{minute: minuteOf(r.Time), kind: r.Kind, verdict: r.Verdict}
	if refusal := r.Refusal(); refusal != nil {
		t.code, t.queue = refusal.Code, r.Decision.Queue
	}
	if len(r.Differences) > 0 {
		t.difference, t.queue = r.Differences[0], r.Decision.Queue
	}
	return t
}

func encodeTallies(tallies map[tally]int64) []byte {
	encoded := make([][]byte, 0, len(tallies))
	for t, count := range tallies {
		one := binary.AppendVarint(binary.AppendVarint(nil, t.minute), count)
		for _, text := range []string{string(t.kind), string(t.verdict), string(t.code), string(t.difference), t.queue} {
			one = append(binary.AppendUvarint(one, uint64(len(text))), text...)
		}
		encoded = append(encoded, one)
	}
	slices.SortFunc(encoded, bytes.Compare)
	return slices.Concat(encoded...)
}

var errDamagedIndex = errors.New("the audit log's index is damaged: run authzd audit verify")

func decodeTallies(data []byte, visit func(tally, int64)) error {
	for len(data) > 0 {
		var numbers [2]int64
		for i := range numbers {
			var n int
			if numbers[i], n = binary.Varint(data); n <= 0 {
				return errDamagedIndex
			}
			data = data[n:]
		}
		var texts [5][]byte
		for i := range texts {
			var ok bool
			if texts[i], data, ok = cutCounted(data); !ok {
				return errDamagedIndex
			}
		}
		visit(tally{
			numbers[0], Kind(texts[0]), entity.Verdict(texts[1]), entity.Code(texts[2]), Difference(texts[3]), string(texts[4]),
		}, numbers[1])
	}
	return nil
}
