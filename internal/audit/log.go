package audit

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/yarn-authzd/authzd/entity"
)

// A Log appends to one daemon's chain. Its methods may be called from many
// goroutines, whose records then share a commit and its fsync.
//
// They wait for that commit even if their context ends: giving up early would
// refuse a request that the log shows as allowed.
type Log struct {
	config  Config
	store   *Store
	writer  writer
	counted counted
	onceMu  sync.Mutex // from looking for receipts until they are written
	release func()     // of the state folder
	stop    func()     // of upkeep
	stats   stats

	mu      sync.Mutex
	waiting []*batch
	closed  bool
	wake    chan struct{}
	drained chan struct{}
}

// A batch is the entries that share a commit.
type batch struct {
	entries []entry
	bytes   int
	done    chan struct{}
	err     error
}

// The most that one commit takes, which keeps it within PostgreSQL's time.
const (
	maxCommit      = 2048
	maxCommitBytes = 8 << 20
)

// Record records a decision, as an admission.Recorder.
func (l *Log) Record(ctx context.Context, request entity.Request, decision entity.Decision, took time.Duration) error {
	if decision.Allowed && l.countOnly(request.Action) {
		return nil
	}
	return l.Append(ctx, NewDecision(request, decision, took))
}

// Append returns once the records are durable. It gives those that lack them an
// ID, the time, and the context's caller. After an error, some may be stored.
func (l *Log) Append(ctx context.Context, records ...Record) error {
	entries, err := newEntries(ctx, records)
	if err != nil {
		return err
	}
	return l.commit(entries...)
}

func newEntries(ctx context.Context, records []Record) (entries []entry, err error) {
	entries = make([]entry, len(records))
	for i, record := range records {
		if record.Token == "" {
			record.Token = Caller(ctx)
		}
		if entries[i], err = newEntry(record); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

var errClosed = errors.New("the audit log is closed")

// commit adds entries to the batches that are waiting, and waits for them.
func (l *Log) commit(entries ...entry) error {
	joined := make([]*batch, 0, 1)
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return errClosed
	}
	for _, e := range entries {
		b := l.openBatch()
		b.entries, b.bytes = append(b.entries, e), b.bytes+len(e.body)
		if len(joined) == 0 || joined[len(joined)-1] != b {
			joined = append(joined, b)
		}
	}
	l.mu.Unlock()

	var err error
	for _, b := range joined {
		<-b.done
		err = cmp.Or(err, b.err)
	}
	return err
}

// openBatch returns a waiting batch that has room.
func (l *Log) openBatch() *batch {
	if n := len(l.waiting); n > 0 && len(l.waiting[n-1].entries) < maxCommit && l.waiting[n-1].bytes < maxCommitBytes {
		return l.waiting[n-1]
	}
	b := &batch{entries: make([]entry, 0, 32), done: make(chan struct{})}
	l.waiting = append(l.waiting, b)
	select {
	case l.wake <- struct{}{}:
	default:
	}
	return b
}

// run commits batches until the log is closed. What arrives during one commit
// makes up the next, so a lone request never waits for company.
func (l *Log) run() {
	defer close(l.drained)
	for range l.wake {
		runtime.Gosched() // requests that are ready to run can still join
		l.mu.Lock()
		batches := l.waiting
		l.waiting = nil
		l.mu.Unlock()
		for _, b := range batches {
			start := time.Now()
			b.err = l.writer.write(b.entries)
			l.stats.count(len(b.entries), time.Since(start), b.err)
			close(b.done)
		}
	}
}
