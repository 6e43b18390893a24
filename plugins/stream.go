package plugins

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/yarn-authzd/authzd/plugins/internal/wire"
)

var (
	errEnded    = errors.New("its process ended")
	errNoAnswer = noAnswerError{}
)

type noAnswerError struct{}

func (noAnswerError) Error() string { return "it did not answer in time" }
func (noAnswerError) Unwrap() error { return context.DeadlineExceeded }

// A stream carries all of a host's queries to one process.
type stream struct {
	queries chan *wire.Query
	// broken ends with the cause when the process is of no more use.
	broken context.Context
	fail   context.CancelCauseFunc

	mu     sync.Mutex
	lastID uint64
	// waiting keeps a query until it is answered, even if its caller has
	// left, so that an answer to no query can be told from a late one.
	waiting  map[uint64]chan *wire.Answer
	answered uint64
}

func newStream(ctx context.Context) *stream {
	s := &stream{queries: make(chan *wire.Query, maxInFlight), waiting: map[uint64]chan *wire.Answer{}}
	s.broken, s.fail = context.WithCancelCause(ctx)
	return s
}

func openStream(ctx context.Context, provider wire.ProviderClient) (*stream, error) {
	s := newStream(ctx)
	rpc, err := provider.Decide(s.broken)
	if err != nil {
		s.fail(err)
		return nil, err
	}
	go s.send(rpc)
	go func() { s.end(s.receive(rpc)) }()
	return s, nil
}

// end breaks the stream, and tells every caller that waits.
func (s *stream) end(cause error) {
	s.fail(cause)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, reply := range s.waiting {
		close(reply)
	}
	s.waiting = nil
}

// send has its own goroutine because a write to a stopped process blocks, with
// no regard for any caller's deadline. If it fails, receive learns the cause.
func (s *stream) send(rpc wire.Provider_DecideClient) {
	for {
		batch := nextBatch(s.broken, s.queries)
		if batch == nil || rpc.Send(&wire.Queries{Queries: batch}) != nil {
			return
		}
	}
}

func (s *stream) receive(rpc wire.Provider_DecideClient) error {
	for {
		batch, err := rpc.Recv()
		if err != nil {
			return plain(err)
		}
		if err := s.deliver(batch.Answers); err != nil {
			return err
		}
	}
}

func (s *stream) deliver(answers []*wire.Answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, answer := range answers {
		reply, asked := s.waiting[answer.Id]
		if !asked {
			return fmt.Errorf("it answered query %d, which is not open", answer.Id)
		}
		delete(s.waiting, answer.Id)
		s.answered++
		reply <- answer
	}
	return nil
}

// ask needs a context with a deadline.
func (s *stream) ask(ctx context.Context, query *wire.Query) (*wire.Answer, error) {
	deadline, _ := ctx.Deadline()
	query.TimeoutMicroseconds = time.Until(deadline).Microseconds()
	reply := make(chan *wire.Answer, 1)

	s.mu.Lock()
	if s.waiting == nil {
		s.mu.Unlock()
		return nil, context.Cause(s.broken)
	}
	s.lastID++
	id := s.lastID
	query.Id, s.waiting[id] = id, reply
	s.mu.Unlock()

	for queue := s.queries; ; {
		select {
		case queue <- query:
			queue = nil
		case answer, ok := <-reply:
			if !ok {
				return nil, context.Cause(s.broken)
			}
			return answer, nil
		case <-ctx.Done():
			if queue != nil {
				s.mu.Lock()
				delete(s.waiting, id)
				s.mu.Unlock()
			}
			return nil, plain(ctx.Err())
		}
	}
}

// progress counts the answers so far, and says whether any are owed.
func (s *stream) progress() (answered uint64, owed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.answered, len(s.waiting) > 0
}

// plain puts the error of a call in words that may reach a user.
func plain(err error) error {
	s, isStatus := status.FromError(err)
	switch {
	case errors.Is(err, context.DeadlineExceeded) || s.Code() == codes.DeadlineExceeded:
		return errNoAnswer
	case err == nil || !isStatus:
		return err
	case s.Code() == codes.Unavailable:
		return errEnded
	default:
		return errors.New(s.Message())
	}
}
