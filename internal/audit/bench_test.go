package audit_test

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/audit"
	"github.com/yarn-authzd/authzd/internal/audit/query"
	"github.com/yarn-authzd/authzd/internal/audit/store"
	"github.com/yarn-authzd/authzd/internal/audit/verify"
	"github.com/yarn-authzd/authzd/internal/audit/writer"
)

var logSize = flag.Int("records", 100_000, "the size of the log in BenchmarkLargeLog")

func BenchmarkAppend(b *testing.B) {
	log := open(b, writer.Config{Location: store.Location{Dir: b.TempDir()}})
	records := make([]audit.Record, 4096)
	for n := range records {
		records[n] = nth(n)
	}
	var next atomic.Int64
	b.SetParallelism(max(1, 64/runtime.GOMAXPROCS(0)))
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if err := log.Append(b.Context(), records[next.Add(1)%4096]); err != nil {
				b.Error(err)
			}
		}
	})
	b.ReportMetric(float64(b.N)/float64(log.Status().Commits), "records/commit")
}

// Each query asks for a page of 100, newest first. One that finds fewer has
// searched the whole log.
func BenchmarkLargeLog(b *testing.B) {
	dir := b.TempDir()
	log := open(b, writer.Config{Location: store.Location{Dir: dir}})
	fill(b, log, 1, *logSize)
	file, err := os.Stat(filepath.Join(dir, "audit.db"))
	require.NoError(b, err)
	for name, filter := range map[string]audit.Filter{
		"user": {User: "user42"}, "unknown user": {User: "nobody"}, "queue": {Queue: "root.team1.q7"},
		"oldest application": {Application: "application_1_1"}, "user and queue that never meet": {User: "user42", Queue: "q7"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				list(b, log, query.Query{Filter: filter, NewestFirst: true, Limit: 100})
			}
		})
	}
	b.Run("summary", func(b *testing.B) {
		for b.Loop() {
			_, err := log.Reader().Summarize(b.Context(), audit.Filter{}, at(3600).Sub(epoch))
			require.NoError(b, err)
		}
	})
	stream := func(name string, run func(b *testing.B, progress func(done, total int64))) {
		b.Run(name, func(b *testing.B) {
			var memory runtime.MemStats
			var peak uint64
			runtime.GC()
			for b.Loop() {
				run(b, func(done, _ int64) {
					if done%10_000 == 0 {
						runtime.ReadMemStats(&memory)
						peak = max(peak, memory.HeapInuse)
					}
				})
			}
			b.ReportMetric(float64(peak>>20), "peak-heap-MiB")
			b.ReportMetric(float64(file.Size())/float64(*logSize), "disk-B/record")
		})
	}
	stream("verify", func(b *testing.B, progress func(done, total int64)) {
		report, err := verify.Run(b.Context(), log.Reader(), nil, progress)
		require.NoError(b, err)
		require.Empty(b, report.Findings)
	})
	stream("export", func(b *testing.B, progress func(done, total int64)) {
		exporter, err := audit.NewExporter(io.Discard, "jsonl", false)
		require.NoError(b, err)
		_, err = log.Reader().Scan(b.Context(), query.Query{Progress: progress}, exporter.Write)
		require.NoError(b, err)
	})
}
