package authz_test

import (
	"context"
	"fmt"
	"log"

	"github.com/yarn-authzd/authzd/authz"
	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/policies"
)

func Example() {
	ctx := context.Background()
	policy, err := policies.Load("../examples/cluster")
	if err != nil {
		log.Fatal(err)
	}
	authorizer, err := authz.New(ctx, policy)
	if err != nil {
		log.Fatal(err)
	}
	maria := entity.Subject{User: "maria", Groups: []string{"analysts"}}
	decision, _ := authorizer.Authorize(ctx, entity.Request{Subject: maria, Queue: "default", Priority: new(10)})
	fmt.Println(decision.Allowed, decision.Queue, *decision.Priority)
	fmt.Println(authorizer.CheckPermission(ctx, maria, entity.PriorityEntity("default", 10)))
	// Output:
	// true root.default 4
	// false <nil>
}
