package admission

import (
	"errors"
	"fmt"
	"math"

	"github.com/yarn-authzd/authzd/entity"
)

var errNoReason = errors.New("it refused and gave no reason")

// takeOver copies the priority and the lifetime of an answer that allows into
// the decision, and nothing else, unless the answer grants more than the
// decision does. Only the authorizer grants a priority.
func takeOver(r *entity.Request, d, answer *entity.Decision, grantsPriority bool) error {
	if answer.Queue != d.Queue {
		return fmt.Errorf("it answered for the queue %.200q, and was asked about %q", answer.Queue, d.Queue)
	}
	if err := checkPriority(r, d, answer, grantsPriority); err != nil {
		return err
	}
	if err := checkLifetime(r, d, answer); err != nil {
		return err
	}
	if r.Action == entity.Move && !answer.ExpiresAt.Equal(d.ExpiresAt) && !answer.ExpiresAt.After(r.Time) {
		d.Kill = true
	}
	d.Priority, d.LifetimeSeconds, d.ExpiresAt = answer.Priority, answer.LifetimeSeconds, answer.ExpiresAt.UTC()
	return nil
}

func checkPriority(r *entity.Request, d, answer *entity.Decision, grants bool) error {
	had, got := d.Priority, answer.Priority
	switch {
	case got == nil && (had != nil || grants && (r.Action == entity.Submit || r.Action == entity.UpdatePriority)):
		return errors.New("its answer has no priority")
	case got == nil:
		return nil
	case *got < math.MinInt32 || *got > math.MaxInt32:
		return fmt.Errorf("its priority %d does not fit in YARN's 32 bits", *got)
	case had == nil && !grants:
		return errors.New("it set a priority where none was granted")
	case had != nil && *got > *had:
		return fmt.Errorf("it raised the priority from %d to %d", *had, *got)
	default:
		return nil
	}
}

func checkLifetime(r *entity.Request, d, answer *entity.Decision) error {
	had, got := d.LifetimeSeconds, answer.LifetimeSeconds
	switch {
	case had == nil && (got != nil || !answer.ExpiresAt.IsZero()):
		return fmt.Errorf("it set a lifetime, which has no meaning for %s", r.Action)
	case had == nil:
		return nil
	case got == nil:
		return errors.New("its answer has no lifetime")
	case !d.ExpiresAt.IsZero() && (answer.ExpiresAt.IsZero() || answer.ExpiresAt.After(d.ExpiresAt)):
		return errors.New("it lengthened the lifetime")
	case *got == *had && answer.ExpiresAt.Equal(d.ExpiresAt):
		return nil
	case *got <= 0 || !answer.ExpiresAt.After(r.SubmittedAt()) || *got != max(1, answer.ExpiresAt.Unix()-r.SubmittedAt().Unix()):
		return errors.New("its lifetime and its expiry disagree")
	default:
		return nil
	}
}
