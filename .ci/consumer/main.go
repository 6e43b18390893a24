// Command consumer is built in a module of its own, as a user's program is, to
// show that the public packages need nothing from inside the checkout.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/yarn-authzd/authzd/admission"
	"github.com/yarn-authzd/authzd/authz"
	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/plugins"
	"github.com/yarn-authzd/authzd/policies"
)

func main() {
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, authzd, policyPath string) error {
	policy, err := policies.Load(policyPath)
	if err != nil {
		return err
	}
	lifetime, err := plugins.Start(ctx, plugins.Config{Name: "lifetime", Path: authzd, Args: []string{"plugin", "lifetime"}})
	if err != nil {
		return err
	}
	defer lifetime.Close()
	pipeline, err := admission.New(ctx, policy, admission.Options{Authorizer: authz.NewProvider(), Lifetime: lifetime})
	if err != nil {
		return err
	}
	defer pipeline.Close()
	d := pipeline.Decide(ctx, entity.Request{Subject: entity.Subject{User: "maria"}, Priority: new(10)})
	if !d.Allowed {
		return fmt.Errorf("refused: %v", d.Reasons)
	}
	fmt.Printf("at priority %d, for %d s\n", *d.Priority, *d.LifetimeSeconds)
	return nil
}
