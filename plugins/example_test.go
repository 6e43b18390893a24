package plugins_test

import (
	"context"
	"fmt"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/plugins"
)

// named refuses submissions that have no name. Its main would be
// plugins.Serve(ctx, &named{}).
type named struct{ plugins.Revisions[struct{}] }

func (*named) Describe(context.Context) (plugins.Description, error) {
	return plugins.Description{Name: "named", Version: "1", Questions: []plugins.Question{plugins.Authorize}}, nil
}

func (n *named) Configure(_ context.Context, revision plugins.Revision) (plugins.Interest, error) {
	n.Keep(revision.ID, struct{}{})
	return plugins.Interest{Actions: []entity.Action{entity.Submit}}, nil
}

func (n *named) Decide(_ context.Context, query plugins.Query) (plugins.Answer, error) {
	if _, err := n.Get(query.Revision); err != nil {
		return plugins.Answer{}, err
	}
	decision := query.Draft
	if query.Request.Action == entity.Submit && query.Request.Application.Name == "" {
		decision.Refuse(entity.ProviderDenied, "", "give the application a name")
	}
	return plugins.Answer{Decision: decision}, nil
}

func ExampleProvider() {
	ctx := context.Background()
	var provider plugins.Provider = &named{}
	_, _ = provider.Configure(ctx, plugins.Revision{ID: "r1"})

	request := entity.Request{Action: entity.Submit, Subject: entity.Subject{User: "ann"}}
	answer, _ := provider.Decide(ctx, plugins.Query{
		Question: plugins.Authorize, Revision: "r1", Request: request, Draft: entity.Draft(&request, "root.default"),
	})
	fmt.Println(answer.Decision.Allowed, answer.Decision.Reasons[0].Message)
	// Output: false give the application a name
}
