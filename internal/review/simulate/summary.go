package simulate

import "time"

// A Summary sums up a run.
type Summary struct {
	Start time.Time `json:"start"`
	// End is the workload's, or else the time of the last entry.
	End       time.Time `json:"end"`
	Submitted int       `json:"submitted"`
	// Events counts the timeline's entries of each kind.
	Events map[Kind]int `json:"events"`
	// Expired counts the kills that a lifetime caused.
	Expired int `json:"expired"`
	// Running and Waiting count the applications that are left at the end.
	Running int `json:"running"`
	Waiting int `json:"waiting"`
	// LongestWait is the longest that an application waited for its leaf to get capacity.
	LongestWait Wait `json:"longest_wait,omitzero"`
}

// A Wait is how long an application waited.
type Wait struct {
	Application string  `json:"application"`
	Seconds     float64 `json:"seconds"`
}

func (s *Summary) count(entry *Entry) {
	if s.Events == nil {
		s.Events = map[Kind]int{}
	}
	s.Events[entry.Kind]++
	s.End = entry.Time
}

func (s *Summary) noteWait(app *application, until time.Time) {
	longest := &s.LongestWait
	if seconds := until.Sub(app.SubmittedAt).Seconds(); seconds > longest.Seconds || seconds == longest.Seconds && app.ID < longest.Application {
		*longest = Wait{Application: app.ID, Seconds: seconds}
	}
}

func (h *host) sumUp() {
	s := &h.summary
	if !h.workload.End.IsZero() {
		s.End = h.workload.End
	}
	for _, app := range h.apps {
		if app.started {
			s.Running++
		} else {
			s.Waiting++
			s.noteWait(app, s.End)
		}
	}
}
