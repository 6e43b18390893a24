package lifetime_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/lifetime"
)

func ExampleMonitor() {
	killed := make(chan string)
	monitor := lifetime.NewMonitor(lifetime.SystemClock{}, func(id string, _ time.Time) { killed <- id })
	defer monitor.Stop()

	monitor.Set("nightly-etl", time.Now().Add(8*time.Hour))
	monitor.Set("smoke-test", time.Now().Add(time.Millisecond))
	fmt.Println("kill", <-killed)
	// Output: kill smoke-test
}

// Whatever is set, moved and forgotten, each application is killed once, just
// at its last expiry.
func TestMonitorKillsAtTheLastExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		due, kills := map[string]time.Time{}, 0
		monitor := lifetime.NewMonitor(lifetime.SystemClock{}, func(id string, expiry time.Time) {
			mu.Lock()
			defer mu.Unlock()
			assert.True(t, due[id].Equal(expiry) && expiry.Equal(time.Now()), "%s is due at %v, and killed at %v", id, due[id], time.Now())
			delete(due, id)
			kills++
		})
		random := rand.New(rand.NewPCG(1, 2))
		for range 5000 {
			time.Sleep(time.Duration(random.IntN(20)) * time.Second)
			synctest.Wait()
			mu.Lock()
			switch id := strconv.Itoa(random.IntN(100)); random.IntN(6) {
			case 0:
				monitor.Forget(id)
				delete(due, id)
			case 1:
				monitor.Set(id, time.Time{})
				delete(due, id)
			default:
				due[id] = time.Now().Add(time.Duration(1+random.IntN(2000)) * time.Second)
				monitor.Set(id, due[id])
			}
			require.Len(t, due, monitor.Len())
			mu.Unlock()
		}
		time.Sleep(time.Hour)
		mu.Lock()
		defer mu.Unlock()
		assert.Empty(t, due)
		assert.Greater(t, kills, 500)
	})
}

func TestMonitorHonoursAnUpdateDuringASlowKill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, killed := time.Now(), make(chan string, 3)
		var monitor *lifetime.Monitor
		monitor = lifetime.NewMonitor(lifetime.SystemClock{}, func(id string, _ time.Time) {
			killed <- fmt.Sprint(id, " ", time.Since(start))
			if id == "a" {
				time.Sleep(time.Minute)
				monitor.Set("b", start.Add(time.Hour))
			}
		})
		for _, id := range []string{"c", "b", "a"} {
			monitor.Set(id, start.Add(time.Second))
		}
		assert.Equal(t, []string{"a 1s", "c 1m1s", "b 1h0m0s"}, []string{<-killed, <-killed, <-killed})
	})
}

func TestStoppedMonitorKillsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		monitor := lifetime.NewMonitor(lifetime.SystemClock{}, func(id string, _ time.Time) { t.Error("killed", id) })
		monitor.Set("a", time.Now().Add(time.Second))
		monitor.Stop()
		time.Sleep(time.Hour)
		assert.Zero(t, monitor.Len())
	})
}

// manualClock runs the last timer when the benchmark says so.
type manualClock struct {
	now  time.Time
	fire func()
}

func (c *manualClock) Now() time.Time { return c.now }

func (c *manualClock) AfterFunc(_ time.Duration, f func()) func() {
	c.fire = f
	return func() {}
}

// One operation watches a million applications, and then kills them all.
func BenchmarkMonitorMillion(b *testing.B) {
	const applications = 1_000_000
	for b.Loop() {
		clock, kills, goroutines := &manualClock{now: submitted}, 0, runtime.NumGoroutine()
		monitor := lifetime.NewMonitor(clock, func(string, time.Time) { kills++ })
		for i := range applications {
			monitor.Set(strconv.Itoa(i), submitted.Add(time.Second+rand.N(24*time.Hour)))
		}
		b.ReportMetric(float64(runtime.NumGoroutine()-goroutines), "goroutines")
		clock.now = hour(25)
		clock.fire()
		require.Equal(b, applications, kills)
	}
}
