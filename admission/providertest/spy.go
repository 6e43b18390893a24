package providertest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/plugins"
)

// A spy stands between the pipeline and the provider. It asks for every
// request, whatever the provider's interest, and keeps what was said.
type spy struct {
	plugins.Provider
	interest plugins.Interest

	mu        sync.Mutex
	exchanges []exchange
}

type exchange struct {
	query  plugins.Query
	answer plugins.Answer
}

func (s *spy) Configure(ctx context.Context, revision plugins.Revision) (_ plugins.Interest, err error) {
	s.interest, err = s.Provider.Configure(ctx, revision)
	return plugins.Interest{}, err
}

func (s *spy) Decide(ctx context.Context, query plugins.Query) (plugins.Answer, error) {
	kept := query.Clone()
	answer, err := s.Provider.Decide(ctx, query)
	if !reflect.DeepEqual(query, kept) {
		return answer, errors.New("it wrote to its query through a pointer or a slice")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.exchanges = append(s.exchanges, exchange{kept, answer})
	return answer, err
}

// checkInterest finds a rule that would never fire, because no host would ask.
func (s *spy) checkInterest() error {
	for _, e := range s.exchanges {
		r, draft, d := &e.query.Request, &e.query.Draft, &e.answer.Decision
		if e.query.Question != plugins.Authorize && e.query.Question != plugins.Limit {
			continue
		}
		above := func(path string) bool { return strings.HasPrefix(draft.Queue+".", path+".") }
		asked := (len(s.interest.Actions) == 0 || slices.Contains(s.interest.Actions, r.Action)) &&
			(len(s.interest.SubmissionsTo) == 0 || r.Action != entity.Submit || slices.ContainsFunc(s.interest.SubmissionsTo, above))
		if !asked && (!d.Allowed || !reflect.DeepEqual(d.Priority, draft.Priority) || !d.ExpiresAt.Equal(draft.ExpiresAt)) {
			return fmt.Errorf("%s: it denies or narrows this, and its Interest tells hosts not to ask", describe(r))
		}
	}
	return nil
}

// checkRepeats asks everything again, all at once.
func (s *spy) checkRepeats(ctx context.Context) error {
	faults := make([]error, len(s.exchanges))
	var wg sync.WaitGroup
	for i, e := range s.exchanges {
		wg.Go(func() { faults[i] = s.repeat(ctx, e, e.query.Revision) })
	}
	wg.Wait()
	if i := slices.IndexFunc(faults, func(err error) bool { return err != nil }); i >= 0 {
		return fmt.Errorf("%s, asked again: %w", describe(&s.exchanges[i].query.Request), faults[i])
	}
	return nil
}

func (s *spy) repeat(ctx context.Context, e exchange, revisionID string) error {
	query := e.query.Clone()
	query.Revision = revisionID
	answer, err := s.Provider.Decide(ctx, query)
	if err == nil && !reflect.DeepEqual(answer, e.answer) {
		return errors.New("the answer differs: take the time from the request, and keep no state about requests")
	}
	return err
}

// checkRevisions does what reloads and restarts do.
func (s *spy) checkRevisions(ctx context.Context, first plugins.Revision) error {
	second := first
	second.ID += "-second"
	configure := func() error {
		_, err := s.Provider.Configure(ctx, second)
		return err
	}
	release := func() error { return s.Release(ctx, second.ID) }
	ask := func(id string) func() error {
		return func() error { return s.repeat(ctx, s.exchanges[0], id) }
	}
	for _, step := range []struct {
		what string
		do   func() error
		want error
	}{
		{"a query under a revision that it was never given", ask(second.ID), plugins.ErrUnknownRevision},
		{"a second revision", configure, nil},
		{"the same revision again", configure, nil},
		{"a query under the new revision", ask(second.ID), nil},
		{"a query under the old revision, which is still live", ask(first.ID), nil},
		{"a release", release, nil},
		{"a release of a revision that it doesn't have", release, nil},
		{"a query under a released revision", ask(second.ID), plugins.ErrUnknownRevision},
		{"a query after the release of another revision", ask(first.ID), nil},
	} {
		switch err := step.do(); {
		case errors.Is(err, step.want):
		case step.want != nil:
			return fmt.Errorf("%s must fail with plugins.ErrUnknownRevision", step.what)
		default:
			return fmt.Errorf("%s: %w", step.what, err)
		}
	}
	return nil
}
