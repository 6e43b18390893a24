package index

import (
	"slices"
	"strings"

	"github.com/yarn-authzd/authzd/policies/model"
)

// A Selector says in which queues a block holds. Its patterns match whole
// paths, so one that is inherited is there twice: alone, and with ".*".
type Selector struct {
	// One pattern of Queues must match, and one of Within unless that is empty.
	// None of Except may.
	Queues, Within, Except []string
}

// SelectorOf returns a block's selector.
func SelectorOf(block *model.RuleBlock) Selector {
	queues, except := block.Queues, block.ExceptQueues
	if !block.Exact {
		queues, except = andBelow(queues), andBelow(except)
	}
	return Selector{Queues: queues, Within: andBelow(block.Within), Except: slices.Concat(except, andBelow(block.Outside))}
}

func andBelow(patterns []string) []string {
	all := slices.Clip(patterns)
	for _, pattern := range patterns {
		if !strings.HasSuffix(pattern, "*") {
			all = append(all, pattern+".*")
		}
	}
	return all
}

// A patternUse ties a pattern to a block, and to the list of its Selector that has it.
type patternUse struct {
	set  *Set
	role patternRole
}

type patternRole uint8

const (
	inQueues patternRole = 1 << iota
	inWithin
	inExcept
)

func (ix *Index) addPatterns(set *Set) {
	selector := SelectorOf(set.Block)
	add := func(patterns []string, role patternRole) {
		for _, pattern := range patterns {
			ix.patterns.Add(pattern, patternUse{set, role})
		}
	}
	add(selector.Queues, inQueues)
	add(selector.Within, inWithin)
	add(selector.Except, inExcept)
}

// blocksAt returns, in the policy's order, the blocks that hold at a path for a user.
func (ix *Index) blocksAt(path, user string) (blocks []*Set) {
	if ix.patterns.Empty() {
		return nil
	}
	var buffer [16]patternUse
	uses := ix.patterns.AppendMatches(buffer[:0], path, user)
	slices.SortFunc(uses, func(a, b patternUse) int { return a.set.ID - b.set.ID })
	for len(uses) > 0 {
		set := uses[0].set
		var roles patternRole
		for len(uses) > 0 && uses[0].set == set {
			roles |= uses[0].role
			uses = uses[1:]
		}
		if roles&inQueues != 0 && roles&inExcept == 0 && (roles&inWithin != 0 || len(set.Block.Within) == 0) {
			blocks = append(blocks, set)
		}
	}
	return blocks
}

// UsersAt returns the users for whom other blocks hold at a path than for
// anyone else, because a pattern has model.UserToken.
func (ix *Index) UsersAt(path string) []string {
	users := ix.patterns.Users(path)
	if len(users) == 0 {
		return nil
	}
	common := ix.blocksAt(path, "")
	return slices.DeleteFunc(users, func(user string) bool { return slices.Equal(ix.blocksAt(path, user), common) })
}
