package query

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/yarn-authzd/authzd/internal/audit/store"
)

// ErrBadCursor is the error for a cursor that this log can't resume from.
var ErrBadCursor = errors.New("bad cursor")

// A cursor holds the last record passed in each chain. One number would not do
// for several daemons, whose commits become visible in no fixed order.
type cursor map[string]int64

// cursorPrefix has the direction and the version of the cursor's text.
func cursorPrefix(newestFirst bool) string {
	if newestFirst {
		return "before1"
	}
	return "after1"
}

func (c cursor) text(newestFirst bool) string {
	parts := []string{cursorPrefix(newestFirst)}
	for _, name := range slices.Sorted(maps.Keys(c)) {
		parts = append(parts, name+":"+strconv.FormatInt(c[name], 10))
	}
	return strings.Join(parts, "~")
}

func parseCursor(text string, newestFirst bool) (cursor, error) {
	c := cursor{}
	if text == "" {
		return c, nil
	}
	parts := strings.Split(text, "~")
	switch parts[0] {
	case cursorPrefix(newestFirst):
	case cursorPrefix(!newestFirst):
		return nil, fmt.Errorf("%w: it is from a listing in the other order", ErrBadCursor)
	default:
		return nil, fmt.Errorf("%w: %.64q is not one that this version of authzd gave", ErrBadCursor, text)
	}
	for _, part := range parts[1:] {
		name, seq, ok := parsePlace(part)
		if !ok {
			return nil, fmt.Errorf("%w: %.64q is not CHAIN:NUMBER", ErrBadCursor, part)
		}
		c[name] = seq
	}
	return c, nil
}

// check refuses a cursor that would skip records unnoticed.
func (c cursor) check(chains []*store.Chain, newestFirst bool) error {
	for name, seq := range c {
		i := slices.IndexFunc(chains, func(c *store.Chain) bool { return c.Name == name })
		if i < 0 {
			return fmt.Errorf("%w: this log has no chain %.64q", ErrBadCursor, name)
		}
		if head := chains[i].Head.Seq; seq > head && !newestFirst {
			return fmt.Errorf("%w: it is at %s:%d, but that chain ends at %d: the log was truncated or restored", ErrBadCursor, name, seq, head)
		}
	}
	return nil
}

// parsePlace reads what Record.Place writes.
func parsePlace(text string) (chain string, seq int64, ok bool) {
	chain, number, _ := strings.Cut(text, ":")
	seq, err := strconv.ParseInt(number, 10, 64)
	return chain, seq, err == nil && seq >= 0 && seq <= store.MaxSeq
}
