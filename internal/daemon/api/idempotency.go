package api

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/audit/writer"
)

// idempotencyHeader holds a value that a host picks for a call, and sends again
// when it repeats the call because no answer came.
const idempotencyHeader = "Idempotency-Key"

// How many answers are remembered, and for how long.
const (
	maxRemembered = 8192
	rememberFor   = 2 * time.Minute
)

// recentAnswers lets a repeated call get the answer that is recorded already.
type recentAnswers struct {
	byID *lru.Cache[string, answer]
}

// An answer is a decision that has been made, or is being made.
type answer struct {
	asked    time.Time
	decision func() entity.Decision // waits for it
}

// loadRecentAnswers starts with what the previous daemon recorded last, since a
// crash can come between a record and its answer.
func loadRecentAnswers(ctx context.Context, log *writer.Log) (recentAnswers, error) {
	byID, _ := lru.New[string, answer](maxRemembered) // only a size below 1 fails
	records, err := log.RecentDecisions(ctx, time.Now().Add(-rememberFor), maxRemembered)
	for _, record := range records {
		if decision := record.Decision; decision != nil && !failed(decision) {
			byID.Add(record.ID, answer{record.Time, func() entity.Decision { return *decision }})
		}
	}
	return recentAnswers{byID}, err
}

// once calls decide, unless the decision with this ID has been made or is being made.
func (r recentAnswers) once(id string, decide func() entity.Decision) entity.Decision {
	current := answer{time.Now(), sync.OnceValue(decide)}
	earlier, found, _ := r.byID.PeekOrAdd(id, current)
	switch {
	case found && time.Since(earlier.asked) < rememberFor:
		current = earlier
	case found:
		r.byID.Add(id, current)
	}
	decision := current.decision()
	if failed(&decision) {
		r.byID.Remove(id)
	}
	return decision
}

// failed reports whether a decision is a refusal only because a part of the daemon is down.
func failed(decision *entity.Decision) bool {
	return slices.ContainsFunc(decision.Reasons, func(reason entity.Reason) bool {
		return reason.Code == entity.AuditError || reason.Code == entity.ProviderError
	})
}

// decisionID derives the ID of one request's decision. It covers the caller and
// the request too, so a key that is used twice can't get another question's answer.
func decisionID(caller, key string, position int, request *entity.Request) string {
	hash := sha256.New()
	// The request came as JSON, and a hash takes every write.
	_ = json.MarshalWrite(hash, []any{caller, key, position, request}, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	const customVersion = 8
	return uuid.NewHash(sha256.New(), uuid.Nil, hash.Sum(nil), customVersion).String()
}
