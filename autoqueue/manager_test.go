package autoqueue_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/autoqueue"
	"github.com/yarn-authzd/authzd/entity"
)

func home(user string) entity.Placement {
	return entity.Placement{Queue: user, Parent: homes, Created: true}
}

func ExampleManager() {
	var manager autoqueue.Manager
	manager.Add("application_1", entity.Placement{Parent: "root.homes", Queue: "ann", Created: true}, time.Now())

	// Rebalance and Monitor get such a list from the admission pipeline.
	snapshot := manager.Snapshot("root.homes")
	list := entity.Entitlements{Parent: snapshot.Parent, Version: snapshot.Version, Changes: []entity.QueueEntitlementChange{
		{Queue: "root.homes.ann", Capacity: 50, MaximumCapacity: 100},
	}}
	fmt.Println(manager.Apply(list), manager.Capacity("root.homes.ann", ""))
	fmt.Println(manager.Apply(list))
	// Output:
	// <nil> 50
	// the snapshot is stale: root.homes is at version 1, not 0
}

func TestEntitlementProperties(t *testing.T) {
	for seed, c := range []struct {
		share float64
		users int
	}{{100, 12}, {50, 4}, {33.3333, 12}, {30, 12}, {12.5, 100}} {
		share, users, random := c.share, c.users, rand.New(rand.NewPCG(uint64(seed), 7))
		provider := entitler{t, withShare(t, fmt.Sprint(share))}
		var manager autoqueue.Manager
		type app struct {
			queue     string
			submitted time.Time
		}
		apps := map[string]app{}
		for step := range 1500 {
			if id := strconv.Itoa(random.IntN(2 * users)); random.IntN(2) == 0 {
				manager.Remove(id)
				delete(apps, id)
			} else { // a submission, or a move that brings an old application along
				user, submitted := "u"+strconv.Itoa(random.IntN(users)), minute(step-random.IntN(30))
				manager.Add(id, home(user), submitted)
				apps[id] = app{homes + "." + user, submitted}
			}
			if random.IntN(3) > 0 {
				continue
			}
			oldest := map[string]time.Time{}
			for _, a := range apps {
				if first, seen := oldest[a.queue]; !seen || a.submitted.Before(first) {
					oldest[a.queue] = a.submitted
				}
			}
			checkSpoiledListsChangeNothing(t, &manager, provider, random)
			changes, err := manager.Rebalance(t.Context(), provider)
			require.NoError(t, err)

			var sum float64
			var waiting []string
			for user := range users {
				queue := homes + ".u" + strconv.Itoa(user)
				held := manager.Capacity(queue, "")
				sum += held
				if _, hasWork := oldest[queue]; !hasWork {
					require.Zero(t, held, "an idle leaf keeps capacity")
				} else if held == 0 {
					waiting = append(waiting, queue)
				}
			}
			require.LessOrEqual(t, sum, 100.0)
			require.True(t, len(waiting) == 0 || sum+share > 100, "a leaf waits though there is room")
			for _, c := range changes {
				_, hasWork := oldest[c.Queue]
				require.Equal(t, hasWork, c.Capacity > 0, "a leaf with work keeps what it has")
				for _, queue := range waiting {
					require.False(t, c.Capacity > 0 && oldest[queue].Before(oldest[c.Queue]), "%s is passed over for %s", queue, c.Queue)
				}
			}
		}
	}
}

// checkSpoiledListsChangeNothing takes the right list, and spoils it at its end.
func checkSpoiledListsChangeNothing(t *testing.T, manager *autoqueue.Manager, provider entitler, random *rand.Rand) {
	before := manager.Snapshot(homes)
	list, err := provider.Entitlements(t.Context(), before)
	require.NoError(t, err)
	if len(list.Changes) == 0 {
		return
	}
	last, want := &list.Changes[len(list.Changes)-1], autoqueue.ErrBadChanges
	switch random.IntN(7) {
	case 0:
		list.Version, want = list.Version-1, autoqueue.ErrStale
	case 1:
		last.Queue = "root.etl"
	case 2:
		last.Capacity = []float64{math.NaN(), math.Inf(1), -1, 101}[random.IntN(4)]
	case 3:
		last.MaximumCapacity = math.NaN()
	case 4:
		last.Capacity, last.MaximumCapacity = 2, 1
	case 5:
		list.Changes = append(list.Changes, *last)
	case 6:
		if len(before.Leaves) < 2 {
			return
		}
		for _, leaf := range before.Leaves {
			list.Changes = append(list.Changes, entity.QueueEntitlementChange{Queue: leaf.Queue, Label: "gpu", Capacity: 51, MaximumCapacity: 100})
		}
	}
	require.ErrorIs(t, manager.Apply(list), want)
	require.Equal(t, before, manager.Snapshot(homes))
}

// meddler lets the host go on between a snapshot and its answer.
type meddler struct {
	entitler
	meanwhile []func()
}

func (m *meddler) Entitlements(ctx context.Context, snapshot entity.Snapshot) (entity.Entitlements, error) {
	if len(m.meanwhile) > 0 {
		m.meanwhile[0]()
		m.meanwhile = m.meanwhile[1:]
	}
	return m.entitler.Entitlements(ctx, snapshot)
}

func TestAStaleAnswerIsAskedForAgain(t *testing.T) {
	var manager autoqueue.Manager
	manager.Add("1", home("ann"), minute(1))
	manager.Add("2", home("bob"), minute(2))
	changes, err := manager.Rebalance(t.Context(), &meddler{entitler{t, withShare(t, "100")}, []func(){func() { manager.Remove("1") }}})
	require.NoError(t, err)
	assert.Equal(t, []entity.QueueEntitlementChange{{Queue: homes + ".bob", Capacity: 100, MaximumCapacity: 100}}, changes)
}

// Where submissions come faster than answers, the parent must not starve.
func TestYoungerWorkMakesNoAnswerStale(t *testing.T) {
	var manager autoqueue.Manager
	manager.Add("first", home("ann"), minute(0))
	n := 0
	newcomer := func() {
		n++
		manager.Add(strconv.Itoa(n), home("u"+strconv.Itoa(n)), minute(n))
	}
	_, err := manager.Rebalance(t.Context(), &meddler{entitler{t, withShare(t, "100")}, slices.Repeat([]func(){newcomer}, 10)})
	require.NoError(t, err)
	assert.InDelta(t, 100, manager.Capacity(homes+".ann", ""), 0)
}

// Rebalance sends only the head of the line, and must end as the whole would.
func TestALongLine(t *testing.T) {
	for share, want := range map[string]int{"50": 2, "3.125": 32, "3": 33, "1": 100} {
		provider := entitler{t, withShare(t, share)}
		var manager autoqueue.Manager
		for i := range 200 {
			manager.Add(strconv.Itoa(i), home("u"+strconv.Itoa(i)), minute(i%50))
		}
		whole, err := provider.Entitlements(t.Context(), manager.Snapshot(homes))
		require.NoError(t, err)
		changes, err := manager.Rebalance(t.Context(), provider)
		require.NoError(t, err)
		assert.Len(t, changes, want)
		assert.Equal(t, whole.Changes, changes)
	}
}

// A list from another policy may serve out of turn, and take from a leaf with work.
func TestApplyKeepsTheLineInOrder(t *testing.T) {
	var manager autoqueue.Manager
	for i, user := range []string{"ann", "bob", "cy"} {
		manager.Add(user, home(user), minute(i))
	}
	give := func(capacity float64) (order []string) {
		require.NoError(t, manager.Apply(entity.Entitlements{Parent: homes, Version: manager.Snapshot(homes).Version, Changes: []entity.QueueEntitlementChange{
			{Queue: homes + ".bob", Capacity: capacity, MaximumCapacity: 100},
		}}))
		for _, leaf := range manager.Snapshot(homes).Leaves {
			order = append(order, leaf.Queue[len(homes)+1:])
		}
		return order
	}
	assert.Equal(t, []string{"bob", "ann", "cy"}, give(50))
	assert.Equal(t, []string{"ann", "bob", "cy"}, give(0))
}

func TestRemoveParent(t *testing.T) {
	var manager autoqueue.Manager
	assert.True(t, manager.Add("1", home("ann"), morning))
	assert.False(t, manager.Add("2", home("ann"), morning))
	assert.False(t, manager.Add("3", entity.Placement{Queue: "etl", Parent: "root"}, morning))
	assert.Equal(t, []string{homes}, manager.Parents())
	manager.RemoveParent(homes)
	manager.Remove("1")
	assert.Empty(t, manager.Parents())
	assert.True(t, manager.Add("4", home("ann"), morning))
}

func TestMonitorReportsEachRoundThatChangesSomething(t *testing.T) {
	provider := entitler{t, withShare(t, "100")}
	synctest.Test(t, func(t *testing.T) {
		var manager autoqueue.Manager
		start, reports := time.Now(), make(chan string)
		go manager.Monitor(t.Context(), provider, 1500*time.Millisecond, func(changes []entity.QueueEntitlementChange, err error) {
			reports <- fmt.Sprint(time.Since(start), changes, err)
		})
		manager.Add("1", home("ann"), start)
		assert.Equal(t, "1.5s [{root.homes.ann  100 100}] <nil>", <-reports)
		time.Sleep(4 * time.Second)
		manager.Remove("1")
		assert.Equal(t, "6s [{root.homes.ann  0 100}] <nil>", <-reports)
	})
}
