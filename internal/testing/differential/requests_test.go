package differential

import (
	"time"

	"github.com/yarn-authzd/authzd/entity"
)

// A cast is the names that requests are made of.
type cast struct {
	users, groups []string
	queues        []string // of any kind, created ones too
	leaves        []string // the configured ones
}

var noon = time.Date(2030, 1, 5, 12, 0, 0, 0, time.UTC)

func (c cast) requests(d dice, n int) []entity.Request {
	requests := make([]entity.Request, n)
	for i := range requests {
		r := &requests[i]
		r.Time, r.User, r.Groups = noon, d.pick(c.users...), d.some(c.groups, 1, 3)
		if d.oneIn(6) && r.User != "hive" {
			r.RealUser = "hive"
		}
		switch roll := d.IntN(20); {
		case roll == 0:
			r.Action = entity.Admin
		case roll == 1 && len(c.leaves) > 0:
			r.Action, r.Queue, r.Access = entity.Access, d.pick(c.leaves...), entity.AccessType(d.pick("submit", "administer"))
		case roll < 7 && len(c.leaves) > 0:
			c.onApplication(d, r)
		default:
			c.submission(d, r)
		}
	}
	return requests
}

func (c cast) queue(d dice) string {
	path := d.pick(c.queues...)
	if len(c.leaves) > 0 && !d.oneIn(3) {
		path = d.pick(c.leaves...)
	}
	return d.pick(path, path, path, shortName(path), d.pick(shortName(path), path[min(len("root."), len(path)-1):], "nowhere"))
}

func (c cast) submission(d dice, r *entity.Request) {
	r.Action, r.Application.Name = entity.Submit, d.pick(apps...)
	if !d.oneIn(3) {
		r.Queue = c.queue(d)
	}
	if d.oneIn(2) {
		r.Priority = new(d.IntN(15) - 1)
	}
	if d.oneIn(2) {
		r.LifetimeSeconds = new(int64(1+d.IntN(24)) * 1800)
	} else if d.oneIn(25) {
		r.LifetimeSeconds = new(int64(-d.IntN(2)))
	}
	if endUser := d.pick(c.users...); r.User == "hive" && endUser != r.User && !d.oneIn(3) {
		r.PlaceFor = entity.EndUser{User: endUser, Groups: d.some(c.groups, 1, 3)}
	}
}

func (c cast) onApplication(d dice, r *entity.Request) {
	later := func() time.Time { return noon.Add(time.Duration(1+d.IntN(24)) * 30 * time.Minute) }
	r.Application = entity.Application{
		Owner: d.pick(r.User, d.pick(c.users...), d.pick(c.users...)), Queue: d.pick(c.leaves...),
		Priority: new(d.IntN(2) * d.IntN(5)), SubmittedAt: noon.Add(-10 * time.Minute),
	}
	if !d.oneIn(3) {
		r.Application.ExpiresAt = later()
	}
	if d.oneIn(3) {
		r.Application.ViewACL, r.Application.ModifyACL = d.acl(), d.acl()
	}
	switch r.Action = entity.Action(d.pick("view", "kill", "update-priority", "update-lifetime", "move", "move")); r.Action {
	case entity.UpdatePriority:
		r.Priority = new(d.IntN(15) - 1)
	case entity.UpdateLifetime:
		r.ExpiresAt = later().Add(-45 * time.Minute)
	case entity.Move:
		r.Queue = c.queue(d)
	default:
	}
}
