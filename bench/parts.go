package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// This file holds each part's measurements against its targets.

func (b *bench) engineRows(ctx context.Context) error {
	var later [][]string
	for _, c := range b.clusters {
		for _, groups := range []int{5, 200} {
			repeating, fresh, err := b.inProcess(ctx, c, groups)
			if err != nil {
				return err
			}
			where := fmt.Sprintf("%v, %d groups", c, groups)
			best := slices.Min(repeating[bareOPA:])
			b.table.row("repeating, "+where, span(repeating[ours])+" (cached)", repeating.peers()+" (cached)",
				digits(best/repeating[ours])+" times as fast as the best", verdict("fastest", repeating[ours] < best))

			overBare, scanning := fresh[ours]/fresh[bareOPA], min(fresh[cedarGo], fresh[casbinCached])/fresh[ours]
			ratio, target := digits(overBare)+" of bare OPA's time", verdict("at most 2", overBare <= 2)
			if len(c.queues) >= 3000 {
				ratio += "; " + digits(scanning) + " times as fast as cedar-go and Casbin"
				target += "; " + verdict("at least 10", scanning >= 10)
			}
			later = append(later, []string{"never repeating, " + where, span(fresh[ours]), fresh.peers(), ratio, target})
		}
	}
	for _, cells := range later {
		b.table.row(cells...)
	}
	return nil
}

func (b *bench) growthRows(ctx context.Context) error {
	g, err := b.growth(ctx)
	if err != nil {
		return err
	}
	small, medium, large := b.clusters[0], b.clusters[1], b.clusters[2]
	ratio := g.decision[2] / g.decision[0]
	b.table.row("a decision, "+large.String(), span(g.decision[2]), span(g.decision[0])+" at "+small.String(), digits(ratio), verdict("at most 1.3", ratio <= 1.3))

	// Linear is what each further queue costs staying about the same.
	each := func(values []float64) float64 {
		return (values[2] - values[1]) / float64(len(large.queues)-len(medium.queues)) / (values[1] / float64(len(medium.queues)))
	}
	megabytes := func(n float64) string { return digits(n/1e6) + " MB" }
	b.table.row("loading "+large.String(), span(g.load[2])+", "+megabytes(g.bytes[2]), span(g.load[1])+", "+megabytes(g.bytes[1])+" at "+medium.String(),
		digits(each(g.load))+" and "+digits(each(g.bytes))+" for each queue", verdict("linear", max(each(g.load), each(g.bytes)) < 1.5))
	return nil
}

func (b *bench) daemonRows(ctx context.Context) error {
	c := b.clusters[1]
	starts := []func() (*server, error){
		func() (*server, error) { return b.startDaemon(ctx, c, "process") },
		func() (*server, error) { return b.startDaemon(ctx, c, "in-process") },
		func() (*server, error) { return b.startOPA(ctx, c) },
		func() (*server, error) { return b.startBareOPA(ctx, c) },
	}
	if b.cerbos {
		starts = append(starts, func() (*server, error) { return b.startCerbos(ctx, c) })
	}
	var servers []*server
	for _, start := range starts {
		s, err := start()
		if err != nil {
			return err
		}
		defer s.stop()
		servers = append(servers, s)
	}
	fsync, err := b.fsync()
	if err != nil {
		return err
	}

	all := c.distinct(c.callers(c.users, 5), b.size.stream+b.size.stream/10)
	for i, stream := range [][]request{skewed(all[b.size.stream:], b.size.stream), all[:b.size.stream]} {
		loads, err := b.race(ctx, servers, stream)
		if err != nil {
			return err
		}
		var peers []string
		for j := 2; j < len(servers); j++ {
			peers = append(peers, servers[j].name+" "+loads[j].String())
		}
		kind, shipped, linked, opa := []string{"skewed", "never repeating"}[i], loads[0], loads[1], loads[2]
		b.table.row("the daemon as it ships, "+kind, shipped.String(), strings.Join(peers, "; ")+"; an fsync "+span(float64(fsync)),
			digits(shipped.perSecond/opa.perSecond)+" of OPA's rate on our bundle",
			verdict("at least 1", shipped.perSecond >= opa.perSecond)+"; "+verdict("p99 within two fsyncs", shipped.p99 <= opa.p99+2*fsync))
		b.table.row("the daemon with providers in process, "+kind, linked.String(), "the same",
			digits(linked.perSecond/opa.perSecond)+" of OPA's rate on our bundle", verdict("at least 2", linked.perSecond >= 2*opa.perSecond))
	}
	return nil
}

func (l load) String() string { return thousands(l.perSecond) + "/s, p99 " + span(float64(l.p99)) }

func (b *bench) reloadRows(ctx context.Context) error {
	c := b.clusters[2]
	quiet, during, reload, err := b.reloading(ctx, c)
	if err == nil {
		b.table.row(fmt.Sprintf("reloading %v under load", c), "longest request "+span(float64(during)),
			"a reload "+span(float64(reload))+"; longest request with none "+span(float64(quiet)),
			digits(float64(during)/float64(reload))+" of a reload", verdict("none waits for it", during < reload/4))
	}
	return err
}

func (b *bench) soakRows(ctx context.Context) error {
	early, late, err := b.soak(ctx, b.clusters[1], b.size.soak)
	if err != nil {
		return err
	}
	describe := func(v []float64) string {
		return fmt.Sprintf("%s MB, %.0f %s, %.0f %s", digits(v[0]/1e6), v[1], gauges[1].name, v[2], gauges[2].name)
	}
	var most float64
	for i := range early {
		most = max(most, late[i]/early[i])
	}
	b.table.row(fmt.Sprint(b.size.soak.Round(time.Second), " at full load"), describe(late)+" at the end", describe(early)+" in the second tenth",
		digits(most)+" at most", verdict("flat", most < 1.1))
	return nil
}
