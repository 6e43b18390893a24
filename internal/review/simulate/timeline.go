package simulate

import (
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/format/text"
)

// Kind is what an entry of the timeline tells of.
type Kind string

// The kinds of entry.
const (
	Placed            Kind = "placed"
	Refused           Kind = "refused"
	Lowered           Kind = "lowered"  // a priority
	Cut               Kind = "cut"      // a lifetime
	Narrowed          Kind = "narrowed" // either, by custom Rego or a third party
	Updated           Kind = "updated"
	Moved             Kind = "moved"
	Finished          Kind = "finished"
	Killed            Kind = "killed"
	Skipped           Kind = "skipped"
	QueueCreated      Kind = "queue-created"
	CapacityGranted   Kind = "capacity-granted"
	CapacityTakenBack Kind = "capacity-taken-back"
	Reloaded          Kind = "reloaded"
)

// An Entry is one line of the timeline.
type Entry struct {
	Time        time.Time     `json:"time"`
	Kind        Kind          `json:"event"`
	Application string        `json:"application,omitempty"`
	User        string        `json:"user,omitempty"` // who asked
	Action      entity.Action `json:"action,omitempty"`
	Queue       string        `json:"queue,omitempty"`
	Priority    *int          `json:"priority,omitempty"`
	ExpiresAt   time.Time     `json:"expires_at,omitzero"`
	Label       string        `json:"label,omitempty"`
	Capacity    *float64      `json:"capacity,omitempty"`
	Code        entity.Code   `json:"code,omitempty"`
	Source      string        `json:"source,omitempty"`
	Message     string        `json:"message"`
}

func (h *host) report(entry Entry) {
	entry.Time = h.clock.now
	h.summary.count(&entry)
	if h.options.Report != nil && h.ctx.Err() == nil {
		if err := h.options.Report(entry); err != nil {
			h.fail(err)
		}
	}
}

func span(d time.Duration) string {
	return text.FormatSeconds(int64(d.Round(time.Second) / time.Second))
}
