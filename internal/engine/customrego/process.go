package customrego

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// A process is a worker, seen from outside. It does one job at a time.
type process struct {
	cmd     *exec.Cmd
	encoder *gob.Encoder
	decoder *gob.Decoder
	stderr  firstBytes
	ended   chan struct{}
	// holds has the units that it has compiled, and versions counts them by folder.
	holds    map[digest]bool
	versions map[string]int
}

func startProcess(args []string) (*process, error) {
	// After an upgrade, the executable's own path may lead to another version.
	path, err := "/proc/self/exe", error(nil)
	if runtime.GOOS != "linux" {
		path, err = os.Executable()
	}
	if err != nil {
		return nil, err
	}
	p := &process{ended: make(chan struct{}), holds: map[digest]bool{}, versions: map[string]int{}}
	// The environment is empty, since the daemon's may hold secrets.
	p.cmd = &exec.Cmd{Path: path, Args: append([]string{os.Args[0]}, args...), Env: []string{}, Stderr: &p.stderr}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // which keeps the terminal's signals from it
	in, err := p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.encoder, p.decoder = gob.NewEncoder(in), gob.NewDecoder(out)
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // call tells how it ended
	}()
	return p, nil
}

// A limitError says that a job passed its limit of time or memory.
type limitError string

func (e limitError) Error() string { return string(e) }

// call does a job. The process is killed if that takes longer than the limit,
// or if ctx ends. An error completes the sentence "The custom rules …".
func (p *process) call(ctx context.Context, j job, limit time.Duration) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	stop := context.AfterFunc(ctx, p.kill)
	var result outcome
	err := p.encoder.Encode(j)
	if err == nil {
		err = p.decoder.Decode(&result)
	}
	late := !stop()
	if err != nil || late || result.Spoiled {
		p.kill()
	}
	switch {
	case err == nil:
		return result, nil
	case late:
		return outcome{}, limitError(fmt.Sprint("did not finish within ", limit))
	case bytes.Contains(p.stderr, []byte("out of memory")) || bytes.Contains(p.stderr, []byte("cannot allocate memory")):
		return outcome{}, limitError("passed their limit of memory")
	default:
		line, _, _ := bytes.Cut(p.stderr, []byte("\n"))
		return outcome{}, fmt.Errorf("lost their process (%v) %s", p.cmd.ProcessState, line)
	}
}

// kill returns when the process is gone.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended by itself
	<-p.ended
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// A worker frees no program. It is replaced once it holds more than this many
// versions of one folder, or units in all.
const (
	maxVersions = 3
	maxUnits    = 4096
)

// load has the process compile a unit.
func (p *process) load(key digest, u unit) (outcome, error) {
	result, err := p.call(context.Background(), job{Task: compileTask, Key: key, Unit: u}, loadLimit)
	if err == nil && len(result.Faults) == 0 {
		p.holds[key] = true
		p.versions[u.Folder]++
	}
	return result, err
}

func (p *process) isFull(folder string) bool {
	return p.versions[folder] > maxVersions || len(p.holds) > maxUnits
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (b *firstBytes) Write(data []byte) (int, error) {
	const most = 1000
	*b = append(*b, data[:min(len(data), most-len(*b))]...)
	return len(data), nil
}
