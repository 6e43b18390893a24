package admission

import (
	"context"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/plugins"
)

// keptLimits bounds the reusable answers of the lifetime provider that one revision keeps.
const keptLimits = 1 << 15

// A limitKey is all that a reusable answer depends on.
type limitKey struct {
	queue   string
	seconds int64
}

// send takes a query to a stage. It spares the lifetime provider the submissions
// that an earlier answer covers, but only while its process is up.
func (a *attempt) send(ctx context.Context, stage int, query plugins.Query) (plugins.Answer, error) {
	s := a.pipeline.stages[stage]
	if stage != limiter || query.Request.Action != entity.Submit || !s.isUp() {
		return s.ask(ctx, a.deadline, query)
	}
	key := limitKey{query.Draft.Queue, *query.Draft.LifetimeSeconds}
	if known, ok := a.revision.limits.Peek(key); ok {
		again := query.Draft
		again.Reasons = known.Reasons
		again.SetLifetime(query.Request.Time, *known.LifetimeSeconds)
		return plugins.Answer{Decision: again}, nil
	}
	answer, err := s.ask(ctx, a.deadline, query)
	if err == nil && answer.Reusable && answer.Decision.Allowed && takeOver(&query.Request, &query.Draft, &answer.Decision, false) == nil {
		a.revision.limits.Add(key, entity.Decision{LifetimeSeconds: new(*answer.Decision.LifetimeSeconds), Reasons: answer.Decision.Reasons})
	}
	return answer, err
}

func (s *stage) isUp() bool {
	client, isProcess := s.provider.(*plugins.Client)
	return !isProcess || client.Status().Up
}
