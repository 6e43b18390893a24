package authz

import (
	"crypto/sha256"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"sync/atomic"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/policies/model"
	"github.com/yarn-authzd/authzd/policies/translate"
)

const (
	cacheSlots = 1 << 15
	// keyBytes is the longest key that is kept as it is. A longer one is hashed.
	keyBytes = 256
)

// A cache keeps OPA's answers under one revision. Its key has all that the
// translated Rego and the reasons read of a request. Custom Rego, which may
// read anything, is evaluated every time.
//
// A key has two slots, and a new one pushes out the older of them, so the cache
// has a fixed size and needs no lock. A nil cache keeps nothing.
type cache struct {
	seed maphash.Seed
	// edges are the times at which a rule starts or lapses, in order. Between
	// two of them, time changes no answer.
	edges []int64
	slots [cacheSlots]atomic.Pointer[cached]
}

type cached struct {
	key    string
	checks []check
}

func newCache(rules []translate.Rule) *cache {
	c := &cache{seed: maphash.MakeSeed()}
	for _, rule := range rules {
		for _, edge := range []time.Time{rule.From, rule.Until} {
			if !edge.IsZero() {
				c.edges = append(c.edges, edge.UnixMilli())
			}
		}
	}
	slices.Sort(c.edges)
	return c
}

func (c *cache) key(key []byte, r *entity.Request, target model.Target) []byte {
	if c == nil {
		return nil
	}
	passed, _ := slices.BinarySearch(c.edges, r.Time.UnixMilli()+1)
	key = binary.AppendUvarint(key, uint64(passed))
	priority := r.PriorityAtStake()
	if key = appendBool(key, priority != nil); priority != nil {
		key = binary.AppendVarint(key, int64(*priority))
	}
	key = appendStrings(key, string(r.Action), string(r.Access), target.Path, r.User, r.RealUser)
	if r.Action.OnApplication() {
		// Not the owner's name: a listing asks the same of many owners.
		key = appendBool(key, r.User == r.Application.Owner)
		key = appendStrings(key, r.Application.Queue, r.ApplicationACL())
	}
	if key = appendStrings(key, r.Groups...); len(key) > keyBytes {
		sum := sha256.Sum256(key)
		key = append(key[:0], sum[:]...)
	}
	return key
}

func appendStrings(key []byte, values ...string) []byte {
	for _, value := range values {
		key = append(binary.AppendUvarint(key, uint64(len(value))), value...)
	}
	return key
}

func appendBool(key []byte, value bool) []byte {
	if value {
		return append(key, 1)
	}
	return append(key, 0)
}

func (c *cache) pair(key []byte) []atomic.Pointer[cached] {
	first := maphash.Bytes(c.seed, key) % cacheSlots &^ 1
	return c.slots[first : first+2]
}

func (c *cache) get(key []byte) []check {
	if c == nil {
		return nil
	}
	pair := c.pair(key)
	for i := range pair {
		if entry := pair[i].Load(); entry != nil && entry.key == string(key) {
			return entry.checks
		}
	}
	return nil
}

func (c *cache) put(key []byte, checks []check) {
	if c != nil {
		pair := c.pair(key)
		pair[1].Store(pair[0].Swap(&cached{string(key), checks}))
	}
}
