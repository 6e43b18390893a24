package glob_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/engine/glob"
)

func TestASetMatchesAsEachPatternsRegexpDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	draw := func(parts ...string) (text string) {
		for range random.IntN(6) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	matched := 0
	for range 200 {
		set, patterns := glob.Set[int]{Paths: true}, make([]string, 12)
		for i := range patterns {
			patterns[i] = draw("a", "é", ".", `\`, "*", "*", "?", "{USER}")
			set.Add(patterns[i], i)
		}
		for range 10 {
			name, user := draw("a", "é", ".", `\`, "*"), "a"+draw("é")
			var want []int
			for i, pattern := range patterns {
				if regexp.MustCompile(strings.ReplaceAll(glob.Regexp(pattern), `\{USER\}`, user)).MatchString(name) {
					want = append(want, i)
				}
			}
			got := slices.Compact(slices.Sorted(slices.Values(set.AppendMatches(nil, name, user))))
			require.Equal(t, want, got, "%q for %q in %q", name, user, patterns)
			matched += len(got)
		}
	}
	assert.Greater(t, matched, 1000)
}

// With backtracking this would not end.
func TestManyStarsDoNotMakeAMatchExponential(t *testing.T) {
	assert.False(t, glob.Match(strings.Repeat("*a", 100)+"b", strings.Repeat("a", 1000)))
}
