package main

import (
	"context"

	"github.com/yarn-authzd/authzd/authz"
	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/policies"
)

// An engine decides in this process. It first puts a request into its own form,
// which is not timed, and returns the call that is.
type engine func(request) func() (allowed bool, err error)

// newAuthzd returns the authorizer as it ships, with its cache and its reasons.
func newAuthzd(ctx context.Context, folder string) (engine, error) {
	policy, err := policies.Load(folder)
	if err != nil {
		return nil, err
	}
	authorizer, err := authz.New(ctx, policy)
	return func(r request) func() (bool, error) {
		asked := r.forAuthzd()
		return func() (bool, error) {
			decision, err := authorizer.Authorize(ctx, asked)
			return decision.Allowed, err
		}
	}, err
}

func (r request) forAuthzd() entity.Request {
	return entity.Request{Subject: entity.Subject{User: r.caller.name, Groups: r.caller.groups}, Queue: r.queue.path, Priority: &r.priority}
}
