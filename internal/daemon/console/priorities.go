package console

import (
	"slices"
	"strconv"
	"time"

	"github.com/yarn-authzd/authzd/policies/model"
)

// maxTicks is the widest scale on which each priority is marked.
const maxTicks = 16

type priorityView struct {
	// Listed is false where no list applies, and everyone may use the whole scale.
	Listed              bool
	Bars                few[priorityBar]
	Ticks               []tick
	ClusterMax, Default setting[int]
	OnExceed            setting[model.OnExceed]
}

// A priorityBar is an entry's range, cut to the cluster's maximum as a decision cuts it.
type priorityBar struct {
	rule
	Min, Max int
	// Written is the entry's own maximum.
	Written  int
	Default  model.Setting[int]
	X, Width string
	DefaultX string
}

type tick struct{ At, Label string }

func (r rulesOf) priorities() priorityView {
	list, onExceed := r.queue.PriorityRules()
	top := r.policy.MaxPriority.Value
	view := priorityView{
		Listed:     list != nil,
		ClusterMax: setting[int]{top, r.origin(nil, r.policy.MaxPriority.At)},
		Default:    setting[int]{min(r.queue.DefaultPriority.Value, top), r.origin(nil, r.queue.DefaultPriority.At)},
		OnExceed:   setting[model.OnExceed]{onExceed.Value, r.origin(r.nearest(func(q *model.Queue) bool { return q.OnExceed.Set }), onExceed.At)},
	}
	entries := []model.PriorityEntry{{Who: model.Who{Everyone: true}, Max: top}}
	if list != nil {
		entries = list.Entries
	}
	bottom := min(0, top)
	for _, entry := range entries {
		bottom = min(bottom, entry.Min.Value, entry.Max)
	}
	cells := float64(top) - float64(bottom) + 1
	middle := func(priority int) string { return percent(float64(priority)-float64(bottom)+0.5, cells) }

	marked := []int{bottom, top}
	if cells <= maxTicks {
		marked = nil
		for priority := bottom; priority <= top; priority++ {
			marked = append(marked, priority)
		}
	}
	for _, priority := range marked {
		view.Ticks = append(view.Ticks, tick{middle(priority), strconv.Itoa(priority)})
	}

	owner := r.nearest(func(q *model.Queue) bool { return q.Priorities != nil })
	for _, entry := range entries {
		view.Bars.add(maxRules, func() priorityBar {
			bar := priorityBar{rule: r.rule(owner, entry.Who, entry.Window, entry.At), Max: min(entry.Max, top), Written: entry.Max, Default: entry.Default}
			bar.Min, bar.Default.Value = min(entry.Min.Value, bar.Max), min(entry.Default.Value, top)
			bar.X = percent(float64(bar.Min)-float64(bottom), cells)
			bar.Width = percent(max(float64(bar.Max)-float64(bar.Min)+1, cells/50), cells)
			bar.DefaultX = middle(max(bar.Default.Value, bottom))
			return bar
		})
	}
	return view
}

// highestPriority is the most that anyone may use now, or nil if the list refuses everyone.
func (r rulesOf) highestPriority() *int {
	list, onExceed := r.queue.PriorityRules()
	if list == nil {
		return new(r.policy.MaxPriority.Value)
	}
	var usable []int
	fallsBack := onExceed.Value != model.Reject
	for _, entry := range list.Entries {
		if entry.Holds(time.Now()) && !r.here(entry.Who).Nobody() {
			usable, fallsBack = append(usable, entry.Max), fallsBack && !entry.Everyone
		}
	}
	if fallsBack { // a caller with no entry gets the queue's default
		usable = append(usable, r.queue.DefaultPriority.Value)
	}
	if len(usable) == 0 {
		return nil
	}
	return new(min(slices.Max(usable), r.policy.MaxPriority.Value))
}
