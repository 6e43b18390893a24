package quota

import (
	"slices"
	"sync"

	"github.com/yarn-authzd/authzd/entity"
)

// claims lets one request at a time use each counter.
type claims struct {
	mu sync.Mutex
	// held has a channel for each claimed counter, which is closed on release.
	held map[string]chan struct{}
}

// take waits until all the counters are free, and claims them in one step, so
// that two requests can't wait for each other.
func (c *claims) take(counters []entity.Counter) (release func()) {
	if len(counters) == 0 {
		return func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		i := slices.IndexFunc(counters, func(counter entity.Counter) bool { return c.held[counter.Name] != nil })
		if i < 0 {
			break
		}
		released := c.held[counters[i].Name]
		c.mu.Unlock()
		<-released
		c.mu.Lock()
	}
	if c.held == nil {
		c.held = map[string]chan struct{}{}
	}
	released := make(chan struct{})
	for _, counter := range counters {
		c.held[counter.Name] = released
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, counter := range counters {
			delete(c.held, counter.Name)
		}
		close(released)
	}
}
