package admission_test

import (
	"context"
	"fmt"
	"log"

	"github.com/yarn-authzd/authzd/admission"
	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/policies"
)

func Example() {
	ctx := context.Background()
	policy, err := policies.Load("../examples/day/policy")
	if err != nil {
		log.Fatal(err)
	}
	pipeline, err := admission.New(ctx, policy, admission.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer pipeline.Close()

	d := pipeline.Decide(ctx, entity.Request{
		Subject:  entity.Subject{User: "maria", Groups: []string{"analysts"}},
		Priority: new(10),
	})
	fmt.Println(d.Verdict(), d.Queue, *d.Priority, *d.LifetimeSeconds)
	// Output: adjusted root.homes.maria 4 14400
}
