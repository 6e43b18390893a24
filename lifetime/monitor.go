package lifetime

import (
	"container/heap"
	"sync"
	"time"
)

// A Clock is a Monitor's view of time, so that a test or a simulation can
// bring its own.
type Clock interface {
	Now() time.Time
	// AfterFunc calls f once, after d or sooner, unless it is cancelled. It
	// must return before it calls f.
	AfterFunc(d time.Duration, f func()) (cancel func())
}

// SystemClock is the real time.
type SystemClock struct{}

// Now returns the time on the wall, by which expiries are set.
func (SystemClock) Now() time.Time { return time.Now().Round(0) }

// AfterFunc waits a minute at most, since timers don't notice when the clock
// is stepped or the machine is suspended.
func (SystemClock) AfterFunc(d time.Duration, f func()) func() {
	timer := time.AfterFunc(min(d, time.Minute), f)
	return func() { timer.Stop() }
}

// A Monitor tells its host when to kill an application. It has one timer and
// no goroutine of its own, however many it watches, and is safe for concurrent use.
type Monitor struct {
	clock Clock
	kill  func(id string, expiry time.Time)

	mu      sync.Mutex
	byID    map[string]*watch
	soonest watches
	cancel  func() // the timer's, while one is set
	killing bool
}

// NewMonitor returns a monitor that calls kill once for each application whose
// expiry passes: one call at a time, soonest first. kill may call the monitor.
func NewMonitor(clock Clock, kill func(id string, expiry time.Time)) *Monitor {
	return &Monitor{clock: clock, kill: kill, byID: map[string]*watch{}}
}

// Set gives an application its expiry, in place of any that it had. Call it
// with the ExpiresAt of each allowed submission, lifetime update and move. The
// zero time is unlimited.
func (m *Monitor) Set(id string, expiry time.Time) {
	if expiry.IsZero() {
		m.Forget(id)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	w, known := m.byID[id]
	if known {
		w.expiry = expiry
		heap.Fix(&m.soonest, w.index)
	} else {
		w = &watch{id: id, expiry: expiry}
		m.byID[id] = w
		heap.Push(&m.soonest, w)
	}
	// A timer that is now too early is harmless: it finds nothing due.
	if w.index == 0 && !m.killing {
		m.setTimer()
	}
}

// Forget stops watching an application, as when it finishes.
func (m *Monitor) Forget(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if w, known := m.byID[id]; known {
		delete(m.byID, id)
		heap.Remove(&m.soonest, w.index)
	}
}

// Len counts the applications that are watched.
func (m *Monitor) Len() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.byID)
}

// Stop forgets every application. A call of kill that is under way goes on.
func (m *Monitor) Stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byID, m.soonest = map[string]*watch{}, nil
	m.setTimer()
}

func (m *Monitor) setTimer() {
	if m.cancel != nil {
		m.cancel()
		m.cancel = nil
	}
	if len(m.soonest) > 0 {
		m.cancel = m.clock.AfterFunc(m.soonest[0].expiry.Sub(m.clock.Now()), m.killExpired)
	}
}

// killExpired takes one application at a time, so that an expiry that is
// extended during a slow kill still counts.
func (m *Monitor) killExpired() {
	m.mu.Lock()
	if m.killing {
		m.mu.Unlock()
		return
	}
	m.killing = true
	for len(m.soonest) > 0 && !m.soonest[0].expiry.After(m.clock.Now()) {
		w := heap.Pop(&m.soonest).(*watch)
		delete(m.byID, w.id)
		m.mu.Unlock()
		m.kill(w.id, w.expiry)
		m.mu.Lock()
	}
	m.killing = false
	m.setTimer()
	m.mu.Unlock()
}
