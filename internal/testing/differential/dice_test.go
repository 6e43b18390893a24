package differential

import (
	"math/rand/v2"
	"slices"
)

// The people of a generated cluster. Some share a name with a queue or a group,
// and some have a dot.
var (
	users  = []string{"ann", "bob", "cy", "d.e", "ops", "hive"}
	groups = []string{"ops", "dev", "staff", "x.y", "ann"}
	apps   = []string{"nightly", "dev", "a.b", "etl"}
)

type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) pick(from ...string) string { return from[d.IntN(len(from))] }

// some returns up to so many different items, in any order.
func (d dice) some(from []string, least, most int) []string {
	from = slices.Compact(slices.Sorted(slices.Values(from)))
	d.Shuffle(len(from), func(i, j int) { from[i], from[j] = from[j], from[i] })
	return from[:min(len(from), least+d.IntN(most-least+1))]
}
