package plugins

import (
	"context"
	"errors"

	"github.com/yarn-authzd/authzd/plugins/internal/wire"
)

// openUnary returns a stream that makes one call for each query. The calls have
// no deadline, so the supervisor knows a deadlocked process by the answers that
// it owes, as it does with a real stream.
func openUnary(ctx context.Context, provider wire.UnaryProviderClient, exited <-chan struct{}) *stream {
	s := newStream(ctx)
	go func() {
		for {
			select {
			case query := <-s.queries:
				go s.call(provider, query)
			case <-exited:
				s.end(errEnded)
				return
			case <-s.broken.Done():
				s.end(context.Cause(s.broken))
				return
			}
		}
	}()
	return s
}

func (s *stream) call(provider wire.UnaryProviderClient, query *wire.Query) {
	answer, err := provider.Decide(s.broken, query)
	err = plain(err)
	switch {
	case errors.Is(err, errEnded) || s.broken.Err() != nil:
		s.fail(errEnded)
		return
	case err != nil:
		answer = &wire.Answer{Error: &wire.Error{Message: err.Error()}}
	}
	answer.Id = query.Id
	if err := s.deliver([]*wire.Answer{answer}); err != nil {
		s.fail(err)
	}
}
