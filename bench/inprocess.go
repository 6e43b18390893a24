package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"
)

// The engines, in the order of their columns.
const (
	ours = iota
	oursCold
	bareOPA
	plainOPA
	cedarGo
	casbinCached
	engineCount
)

var engineNames = [engineCount]string{"authzd", "authzd with its cache off", "bare indexed OPA", "hand-written Rego", "cedar-go", "Casbin"}

// timings has each engine's nanoseconds for one decision.
type timings [engineCount]float64

func (b *bench) newEngines(ctx context.Context, c *cluster, callers []*caller) (engines [engineCount]engine, _ error) {
	var errs [engineCount]error
	engines[ours], errs[ours] = newAuthzd(ctx, b.folders[c])
	engines[oursCold], errs[oursCold] = newColdAuthzd(ctx, b.folders[c])
	engines[bareOPA], errs[bareOPA] = newBareOPA(ctx, c)
	engines[plainOPA], errs[plainOPA] = newPlainOPA(ctx, c)
	engines[cedarGo], errs[cedarGo] = newCedar(c, callers)
	engines[casbinCached], errs[casbinCached] = newCasbin(c, callers)
	return engines, errors.Join(errs[:]...)
}

// inProcess times every engine on one cluster, for callers with so many groups. No
// request repeats, and authzd has first served other users for a while.
func (b *bench) inProcess(ctx context.Context, c *cluster, groups int) (timings, error) {
	callers := c.population(groups)
	engines, err := b.newEngines(ctx, c, callers)
	if err != nil {
		return timings{}, err
	}
	if _, err := timeCalls(engines[ours], c.newcomers(callers)(b.size.warmUp/3), time.Hour); err != nil {
		return timings{}, err
	}
	return b.takeTurns(engines, c.distinct(callers, b.size.rounds*b.size.perRound))
}

// takeTurns gives each engine the median of several short rounds, so that what
// else the machine does weighs on all alike.
func (b *bench) takeTurns(engines [engineCount]engine, requests []request) (medians timings, _ error) {
	var rounds [engineCount][]float64
	for round := range slices.Chunk(requests, b.size.perRound) {
		for i, engine := range engines {
			each, err := timeCalls(engine, round, 200*time.Millisecond)
			if err != nil {
				return medians, fmt.Errorf("%s: %w", engineNames[i], err)
			}
			rounds[i] = append(rounds[i], each)
		}
	}
	for i := range medians {
		medians[i] = median(rounds[i])
	}
	return medians, nil
}

// timeCalls returns the mean time of a call, and fails on a wrong verdict. A
// slow engine stops early.
func timeCalls(engine engine, requests []request, enough time.Duration) (float64, error) {
	calls, want := make([]func() (bool, error), len(requests)), make([]bool, len(requests))
	for i, r := range requests {
		calls[i], want[i] = engine(r), r.allowed()
	}
	runtime.GC() // of what the engine before left
	// The clock is read ever more seldom, since it costs as much as a quick call.
	start, done := time.Now(), 0
	for ; done < len(calls) && (done%max(1, done/4) > 0 || time.Since(start) < enough); done++ {
		if allowed, err := calls[done](); err != nil || allowed != want[done] {
			return 0, errors.Join(wrongVerdict(requests[done]), err)
		}
	}
	return float64(time.Since(start)) / float64(done), nil
}

func wrongVerdict(r request) error {
	return fmt.Errorf("the wrong verdict for %s in %s at priority %d", r.caller.name, r.queue.path, r.priority)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// growth sets authzd, with its cache off, on each cluster against itself on the others, in turns.
type growth struct {
	decision, load, bytes []float64 // for each cluster
}

func (b *bench) growth(ctx context.Context) (g growth, _ error) {
	var engines []engine
	var requests [][]request
	for _, c := range b.clusters[:3] {
		var loaded engine
		var loads []float64
		before := liveHeap()
		for range 3 {
			start := time.Now()
			var err error
			if loaded, err = newColdAuthzd(ctx, b.folders[c]); err != nil {
				return g, err
			}
			loads = append(loads, float64(time.Since(start)))
		}
		g.load, g.bytes = append(g.load, median(loads)), append(g.bytes, liveHeap()-before)
		engines, requests = append(engines, loaded), append(requests, c.distinct(c.callers(c.users, 5), b.size.rounds*b.size.perRound))
	}

	rounds := make([][]float64, len(engines))
	for round := range b.size.rounds {
		for i, engine := range engines {
			each, err := timeCalls(engine, requests[i][round*b.size.perRound:][:b.size.perRound], time.Second)
			if err != nil {
				return g, err
			}
			rounds[i] = append(rounds[i], each)
		}
	}
	for _, times := range rounds {
		g.decision = append(g.decision, median(times))
	}
	return g, nil
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
