// Freeze is a third party's provider: during a change freeze, it lets only work
// tagged "emergency" into one queue and all below it.
//
//	authzd serve --policy P --plugin "/opt/freeze@sha256:HEX -queue root.prod -until 2027-01-04T00:00:00Z"
package main

import (
	"context"
	"flag"
	"log"
	"slices"
	"strings"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/plugins"
)

type freeze struct {
	// It needs nothing from the policy, and only notes which revisions are live.
	plugins.Revisions[struct{}]
	queue       string
	from, until time.Time
}

func (*freeze) Describe(context.Context) (plugins.Description, error) {
	return plugins.Description{Name: "freeze", Version: "1", Questions: []plugins.Question{plugins.Authorize}}, nil
}

func (f *freeze) Configure(_ context.Context, revision plugins.Revision) (plugins.Interest, error) {
	f.Keep(revision.ID, struct{}{})
	return plugins.Interest{Actions: []entity.Action{entity.Submit, entity.Move}, SubmissionsTo: []string{f.queue}}, nil
}

func (f *freeze) Decide(_ context.Context, query plugins.Query) (plugins.Answer, error) {
	if _, err := f.Get(query.Revision); err != nil {
		return plugins.Answer{}, err
	}
	// The draft has the queue after placement, and the request has the time.
	request, decision := query.Request, query.Draft
	enters := (request.Action == entity.Submit || request.Action == entity.Move) && strings.HasPrefix(decision.Queue+".", f.queue+".")
	frozen := !request.Time.Before(f.from) && request.Time.Before(f.until)
	if enters && frozen && !slices.Contains(request.Application.Tags, "emergency") {
		decision.Refuse(entity.ProviderDenied, "", "%s is frozen until %s, except for work tagged emergency", f.queue, f.until.Format(time.RFC3339))
	}
	return plugins.Answer{Decision: decision}, nil
}

func main() {
	var f freeze
	flag.StringVar(&f.queue, "queue", "root", "the full path of the frozen queue")
	flag.TextVar(&f.from, "from", time.Time{}, "when the freeze begins, in RFC 3339")
	flag.TextVar(&f.until, "until", time.Time{}, "when it ends")
	flag.Parse()
	if f.until.IsZero() {
		log.Fatal("say with -until when the freeze ends")
	}
	if err := plugins.Serve(context.Background(), &f); err != nil {
		log.Fatal(err)
	}
}
