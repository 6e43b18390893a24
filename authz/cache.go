package authz

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"sync/atomic"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/policies/translate"
)

const (
	cacheSlots  = 1 << 15
	digestSlots = 1 << 12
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
	slots [cacheSlots]atomic.Pointer[outcome]
	// digests spares hashing a user's many groups again and again.
	digests [digestSlots]atomic.Pointer[digest]
}

// An outcome is OPA's answers about one request, each with its reason.
type outcome struct {
	key    string
	queue  string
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

func (c *cache) readsTime() bool { return c != nil && len(c.edges) > 0 }

// key takes the queue in which the request was placed, or "" for the one that it names.
func (c *cache) key(key []byte, r *entity.Request, placed string) []byte {
	if c == nil {
		return nil
	}
	passed, _ := slices.BinarySearch(c.edges, r.Time.UnixMilli()+1)
	key = binary.AppendUvarint(key, uint64(passed))
	priority := r.PriorityAtStake()
	if key = appendBool(key, priority != nil); priority != nil {
		key = binary.AppendVarint(key, int64(*priority))
	}
	key = appendStrings(appendBool(key, placed != ""), string(r.Action), string(r.Access), cmp.Or(placed, r.Queue), r.User, r.RealUser)
	if r.Action.OnApplication() {
		// Not the owner's name: a listing asks the same of many owners.
		key = appendBool(key, r.User == r.Application.Owner)
		key = appendStrings(key, r.Application.Queue, r.ApplicationACL())
	}
	const few = 8
	if key = appendBool(key, len(r.Groups) <= few); len(r.Groups) <= few {
		key = appendStrings(key, r.Groups...)
	} else {
		key = append(key, c.digestOf(&r.Subject).sum[:]...)
	}
	if len(key) > keyBytes {
		sum := sha256.Sum256(key)
		key = append(key[:0], sum[:]...)
	}
	return key
}

type digest struct {
	groups []string
	sum    [sha256.Size]byte
}

func (c *cache) digestOf(caller *entity.Subject) *digest {
	slot := &c.digests[maphash.String(c.seed, caller.User)%digestSlots]
	if known := slot.Load(); known != nil && slices.Equal(known.groups, caller.Groups) {
		return known
	}
	const mostBytesKept = 8 << 10
	list := appendStrings(make([]byte, 0, mostBytesKept), caller.Groups...)
	d := &digest{sum: sha256.Sum256(list)}
	if len(list) <= mostBytesKept && len(caller.Groups) <= 512 {
		d.groups = slices.Clone(caller.Groups)
		slot.Store(d)
	}
	return d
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

func (c *cache) pair(hash uint64) []atomic.Pointer[outcome] {
	first := hash % cacheSlots &^ 1
	return c.slots[first : first+2]
}

func (c *cache) get(key []byte) *outcome {
	if c == nil {
		return nil
	}
	pair := c.pair(maphash.Bytes(c.seed, key))
	for i := range pair {
		if known := pair[i].Load(); known != nil && known.key == string(key) {
			return known
		}
	}
	return nil
}

func (c *cache) put(found *outcome) {
	if c != nil {
		pair := c.pair(maphash.String(c.seed, found.key))
		pair[1].Store(pair[0].Swap(found))
	}
}
