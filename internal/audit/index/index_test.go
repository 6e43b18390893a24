package index

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/yarn-authzd/authzd/internal/audit"
)

// A damaged index may mislead, which Verify finds, but never leads out of its segment.
func FuzzIndex(f *testing.F) {
	f.Add([]byte{0, 0, 0, 1, 2, 5, 7})
	f.Add(encodeTallies(map[Tally]int64{{Minute: 1, Kind: audit.Decision}: 2}))
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = DecodeTallies(data, func(Tally, int64) {})
		for _, offset := range Lookup(data, 1) {
			assert.Less(t, int(offset), SegmentSize)
		}
	})
}
