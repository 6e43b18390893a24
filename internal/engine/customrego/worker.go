package customrego

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/yarn-authzd/authzd/policies/model"
)

// This file is the inside of a worker process. Both ends are the same
// executable, so what they send each other has no version.

// A digest names a unit by its content.
type digest [sha256.Size]byte

type task int

const (
	compileTask task = iota
	evalTask
	testTask
)

// A job is one task for a worker.
type job struct {
	Task task
	Key  digest
	// Unit is what to compile or to test, and Input is the JSON to evaluate on.
	Unit  unit
	Input []byte
}

// An outcome is a worker's answer to a job.
type outcome struct {
	Faults      model.Errors
	Definitions []definition
	Effects     Effects
	Results     []TestResult
	Fired       map[model.Position]bool
	// Spoiled says that a rule may still be running, so the worker must be ended.
	Spoiled bool
}

// A worker's memory is limited to a base, and a share for each unit that it holds.
const (
	baseMemory          = 1 << 30
	memoryPerUnit       = 1 << 20
	memoryPerSourceByte = 64
)

func memoryFor(u unit) (size uint64) {
	for _, source := range u.Sources {
		size += memoryPerSourceByte * uint64(len(source.Content))
	}
	return memoryPerUnit + size
}

// Work makes this process a worker of the one that called Isolate. It returns
// when the input ends, even in the middle of a job.
func Work(in io.Reader, out io.Writer) error {
	runtime.GOMAXPROCS(min(2, runtime.GOMAXPROCS(0)))
	// Where memory runs short, Linux then kills a worker before the daemon.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	jobs, failed := make(chan job), make(chan error, 2)
	go func() {
		for decoder := gob.NewDecoder(in); ; {
			var next job
			if err := decoder.Decode(&next); err != nil {
				failed <- err
				return
			}
			jobs <- next
		}
	}()
	go func() {
		state := workerState{programs: map[digest]*program{}, memory: baseMemory}
		encoder := gob.NewEncoder(out)
		for next := range jobs {
			result, err := state.do(next)
			if err == nil {
				err = encoder.Encode(result)
			}
			if err != nil {
				failed <- err
				return
			}
		}
	}()
	if err := <-failed; !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

type workerState struct {
	programs map[digest]*program
	// memory is the limit for the programs so far.
	memory uint64
}

func (w *workerState) do(j job) (outcome, error) {
	if j.Task == evalTask {
		input, err := ast.ValueFromReader(bytes.NewReader(j.Input))
		if err != nil {
			return outcome{}, err
		}
		return evaluateOnce(w.programs[j.Key], input), nil
	}
	if err := limitMemory(w.memory + memoryFor(j.Unit)); err != nil {
		return outcome{}, fmt.Errorf("limiting memory: %w", err)
	}
	if j.Task == testTask {
		results, fired, err := testUnit(context.Background(), j.Unit)
		if err != nil {
			return outcome{Faults: model.Errors{{Message: err.Error()}}}, nil //nolint:nilerr // it is the job's outcome
		}
		// A test that has failed may have left its built-in running.
		failed := slices.ContainsFunc(results, func(r TestResult) bool { return len(r.Failure) > 0 })
		return outcome{Results: results, Fired: fired, Spoiled: failed}, nil
	}
	p, err := compile(j.Unit)
	if faults, ok := errors.AsType[model.Errors](err); ok {
		return outcome{Faults: faults}, nil
	}
	if err != nil {
		return outcome{}, err
	}
	w.programs[j.Key] = p
	w.memory += memoryFor(j.Unit)
	return outcome{Definitions: p.definitions}, nil
}

func evaluateOnce(p *program, input ast.Value) outcome {
	effects, failure := p.eval(context.Background(), caller{}, input)
	if failure != nil {
		return outcome{Faults: model.Errors{*failure}, Spoiled: len(p.running) > 0}
	}
	return outcome{Effects: effects}
}

// limitMemory has the process end if it needs more than this many bytes.
func limitMemory(size uint64) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	limit.Cur = min(size, limit.Max)
	debug.SetMemoryLimit(int64(limit.Cur / 4 * 3)) // so that garbage alone never reaches the limit
	if runtime.GOOS != "linux" {
		return nil // elsewhere the limit does not cover Go's heap
	}
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &limit)
}
