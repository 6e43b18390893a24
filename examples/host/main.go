// Host is the least of a ResourceManager in Go that loads authzd as a plugin.
// It admits three applications, and runs until their lifetimes are over.
//
//	go run ./examples/host authzd plugin admission --policy examples/day/policy --state /tmp/host
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"github.com/yarn-authzd/authzd/autoqueue"
	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/lifetime"
	"github.com/yarn-authzd/authzd/plugins"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: host AUTHZD plugin admission --policy PATH")
	}
	if err := run(context.Background(), plugins.Config{Path: os.Args[1], Args: os.Args[2:]}); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, config plugins.Config) error {
	authzd, err := plugins.StartAdmission(ctx, config)
	if err != nil {
		return err
	}
	defer authzd.Close()
	policy, err := authzd.Policy(ctx)
	if err != nil {
		return err
	}

	// The host owns its applications and queues. authzd only decides.
	var running sync.WaitGroup
	var queues autoqueue.Manager
	expiries := lifetime.NewMonitor(lifetime.SystemClock{}, func(id string, _ time.Time) {
		fmt.Println(id, "is killed: its lifetime is over")
		queues.Remove(id)
		running.Done()
	})
	defer expiries.Stop()

	for i, request := range []entity.Request{
		{Subject: entity.Subject{User: "maria", Groups: []string{"analysts"}}, Priority: new(10)},
		{Subject: entity.Subject{User: "airflow"}, Queue: "etl"},
		{Subject: entity.Subject{User: "maria", Groups: []string{"analysts"}}, Queue: "etl"},
	} {
		id := fmt.Sprint("application_", i+1)
		request.Application.ID, request.Time, request.LifetimeSeconds = id, time.Now(), new(int64(3))
		decision := authzd.Decide(ctx, request)
		if !decision.Allowed {
			fmt.Println(id, "is refused:", decision.Reasons[len(decision.Reasons)-1].Message)
			continue
		}
		fmt.Println(id, "runs in", decision.Queue, "at priority", *decision.Priority)
		if queues.Add(id, *decision.Placement, request.Time) {
			fmt.Println(decision.Queue, "is created")
		}
		running.Add(1)
		expiries.Set(id, decision.ExpiresAt)
	}

	ctx, stop := context.WithCancel(ctx)
	go func() {
		running.Wait()
		stop()
	}()
	queues.Monitor(ctx, authzd, policy.EntitlementInterval, func(changes []entity.QueueEntitlementChange, err error) {
		for _, change := range changes {
			fmt.Printf("%s has %g%% of its parent\n", change.Queue, change.Capacity)
		}
		if err != nil {
			log.Print(err)
		}
	})
	return nil
}
