package writer

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/audit"
)

// startMaintenance starts the log's periodic work, and returns what stops it.
func (l *Log) startMaintenance() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	every := func(interval time.Duration, do func()) {
		running.Go(func() {
			for ticks := time.Tick(interval); ctx.Err() == nil; {
				do()
				select {
				case <-ticks:
				case <-ctx.Done():
				}
			}
		})
	}
	every(250*time.Millisecond, func() {
		l.writer.checkStore()
		_ = l.writer.recover(ctx) // Status tells how it goes
	})
	every(time.Minute, l.recordCounts)
	every(time.Minute, func() {
		if status := l.Status(); status.DiskLow {
			l.config.Logger.Warn("the state folder's disk is nearly full: requests are refused once the audit log can't be written",
				"folder", l.config.Dir, "free_bytes", status.DiskFreeBytes)
		}
	})
	if l.config.Retention > 0 {
		every(10*time.Minute, func() {
			if _, err := l.Prune(ctx, time.Now().Add(-l.config.Retention)); err != nil && ctx.Err() == nil {
				l.config.Logger.Error("old audit records can't be removed", "error", err)
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// counted holds the allowed checks that no Count record has told of yet.
type counted struct{ view, access atomic.Int64 }

// countOnly counts an allowed action, if it is one that is not recorded.
func (l *Log) countOnly(action entity.Action) bool {
	switch {
	case l.config.RecordReads:
		return false
	case action == entity.View:
		l.counted.view.Add(1)
	case action == entity.Access:
		l.counted.access.Add(1)
	default:
		return false
	}
	l.stats.counted.Add(1)
	return true
}

func (l *Log) recordCounts() {
	view, access := l.counted.view.Swap(0), l.counted.access.Swap(0)
	if view+access == 0 {
		return
	}
	err := l.Append(context.Background(), audit.Record{
		Kind: audit.Count, Message: "allowed checks since the last count",
		Counts: map[string]int64{string(entity.View): view, string(entity.Access): access},
	})
	if err != nil { // the next count takes them in
		l.counted.view.Add(view)
		l.counted.access.Add(access)
	}
}
