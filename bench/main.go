// Command bench measures authzd beside its peers, and prints one table from one
// run. Run it from its own folder: go run -C bench .
//
// All its load goes to servers that it starts on loopback.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"
)

// A size is how much a run measures.
type size struct {
	queues [3]int
	// common is the number of requests that repeat in process. Those that never
	// do come in rounds.
	common, rounds, perRound int
	// stream is the number of requests for a server, which has them in turns.
	stream     int
	turn, soak time.Duration
}

var full = size{queues: [3]int{10, 300, 10_000}, common: 500, rounds: 7, perRound: 2000, stream: 200_000, turn: 3 * time.Second, soak: 10 * time.Minute}

type bench struct {
	size     size
	cerbos   bool
	table    table
	scratch  string
	clusters []*cluster
	folders  map[*cluster]string // each one's Hadoop configuration
}

var parts = []struct {
	name string
	run  func(*bench, context.Context) error
}{
	{"engines", (*bench).engineRows}, {"growth", (*bench).growthRows}, {"daemon", (*bench).daemonRows},
	{"reload", (*bench).reloadRows}, {"hadoop", (*bench).hadoopRows}, {"soak", (*bench).soakRows},
}

func main() {
	var names []string
	for _, part := range parts {
		names = append(names, part.name)
	}
	b := &bench{size: full}
	only := flag.String("only", strings.Join(names, ","), "the `parts` to run")
	flag.BoolVar(&b.cerbos, "cerbos", true, "also build and measure Cerbos, whose first build is long")
	flag.DurationVar(&b.size.soak, "soak", b.size.soak, "the `length` of the run at full load")
	flag.Parse()

	wanted := strings.Split(*only, ",")
	if slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) }) || b.size.soak < time.Second {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, os.Stdout, wanted)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, out io.Writer, wanted []string) (err error) {
	if b.scratch, err = os.MkdirTemp("", "authzd-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	b.table, b.folders = table{out}, map[*cluster]string{}
	for i, users := range []int{5_000, 20_000, 50_000} {
		c := newCluster([]string{"small", "medium", "large"}[i], b.size.queues[i], users)
		if b.folders[c], err = c.writeHadoop(b.scratch); err != nil {
			return err
		}
		b.clusters = append(b.clusters, c)
	}

	b.table.header()
	for _, part := range parts {
		if slices.Contains(wanted, part.name) {
			if err := part.run(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", part.name, err)
			}
		}
	}
	return nil
}
