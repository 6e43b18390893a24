package language

import (
	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/format/yamlnode"
	"github.com/yarn-authzd/authzd/policies/model"
)

// A test's request and expectation have the fields of the JSON, so that one can
// be pasted from the audit log, and "lifetime" for a length of time.
var (
	testKeys    = []string{"name", "request", "expect"}
	requestKeys = []string{
		"action", "user", "groups", "real_user", "remote_address", "queue", "place_for", "priority", "lifetime", "lifetime_seconds",
		"access", "expires_at", "force", "time", "application",
	}
	endUserKeys     = []string{"user", "groups"}
	applicationKeys = []string{"id", "name", "tags", "owner", "queue", "priority", "submitted_at", "expires_at", "view_acl", "modify_acl"}
	expectKeys      = []string{"allowed", "queue", "priority", "lifetime", "lifetime_seconds", "expires_at", "kill", "created", "reasons", "message"}
)

func readTest(n yamlnode.Node) model.Test {
	f := n.Fields(testKeys...)
	test := model.Test{Name: f.Need("name").Text(), At: n.At(), Request: readRequest(f.Need("request"))}

	expect := f.Need("expect").Fields(expectKeys...)
	test.Expect = model.Expectation{
		Allowed:         expect.Need("allowed").Bool().Value,
		Queue:           expect.Get("queue").Text(),
		Priority:        pointer(expect.Get("priority").Int()),
		LifetimeSeconds: lifetimeIn(expect),
		ExpiresAt:       expect.Get("expires_at").Time(),
		Kill:            pointer(expect.Get("kill").Bool()),
		Created:         pointer(expect.Get("created").Bool()),
		Message:         expect.Get("message").Text(),
	}
	for _, item := range expect.Get("reasons").Items() {
		test.Expect.Reasons = append(test.Expect.Reasons, yamlnode.OneOf(item, entity.Codes()...).Value)
	}
	return test
}

func readRequest(n yamlnode.Node) entity.Request {
	f := n.Fields(requestKeys...)
	app, placeFor := f.Get("application").Fields(applicationKeys...), f.Get("place_for").Fields(endUserKeys...)
	request := entity.Request{
		Action: entity.Action(f.Get("action").Text()),
		Subject: entity.Subject{
			User: f.Get("user").Text(), Groups: names(f.Get("groups"), groupName),
			RealUser: f.Get("real_user").Text(), RemoteAddress: f.Get("remote_address").Text(),
		},
		Queue:           f.Get("queue").Text(),
		PlaceFor:        entity.EndUser{User: placeFor.Get("user").Text(), Groups: names(placeFor.Get("groups"), groupName)},
		Priority:        pointer(f.Get("priority").Int()),
		LifetimeSeconds: lifetimeIn(f),
		Access:          entity.AccessType(f.Get("access").Text()),
		ExpiresAt:       f.Get("expires_at").Time(),
		Force:           f.Get("force").Bool().Value,
		Time:            f.Get("time").Time(),
		Application: entity.Application{
			ID: app.Get("id").Text(), Name: app.Get("name").Text(), Tags: names(app.Get("tags"), anyName),
			Owner: app.Get("owner").Text(), Queue: app.Get("queue").Text(), Priority: pointer(app.Get("priority").Int()),
			SubmittedAt: app.Get("submitted_at").Time(), ExpiresAt: app.Get("expires_at").Time(),
			ViewACL: app.Get("view_acl").Text(), ModifyACL: app.Get("modify_acl").Text(),
		},
	}
	// Or a test that expects a refusal would pass for the wrong reason.
	if err := request.Validate(); err != nil && n.IsMapping() {
		n.Errorf("%v", err)
	}
	return request
}

func lifetimeIn(f yamlnode.Fields) *int64 {
	seconds := f.Get("lifetime_seconds").Int()
	if !seconds.Set {
		return pointer(f.Get("lifetime").Seconds())
	}
	if !f.Get("lifetime").Absent() {
		f.Errorf("give lifetime or lifetime_seconds, and not both")
	}
	return new(int64(seconds.Value))
}

func pointer[T any](setting model.Setting[T]) *T {
	if !setting.Set {
		return nil
	}
	return &setting.Value
}
