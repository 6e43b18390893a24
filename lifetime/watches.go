package lifetime

import (
	"cmp"
	"time"
)

type watch struct {
	id     string
	expiry time.Time
	index  int // its place in watches
}

// watches is a heap, with the soonest expiry on top.
type watches []*watch

func (h *watches) Len() int { return len(*h) }

func (h *watches) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	if order := a.expiry.Compare(b.expiry); order != 0 {
		return order < 0
	}
	return cmp.Less(a.id, b.id)
}

func (h *watches) Swap(i, j int) {
	s := *h
	s[i], s[j] = s[j], s[i]
	s[i].index, s[j].index = i, j
}

func (h *watches) Push(x any) {
	w := x.(*watch)
	w.index = len(*h)
	*h = append(*h, w)
}

func (h *watches) Pop() any {
	s, last := *h, len(*h)-1
	w := s[last]
	s[last] = nil
	*h = s[:last]
	return w
}
