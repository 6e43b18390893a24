package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A server is a process on loopback that decides over HTTP.
type server struct {
	name, address, route, token string
	body                        func(request) any
	allows                      func(answer []byte) bool
	process                     *exec.Cmd
}

// build builds a program from a module's folder, and returns its path.
func (b *bench) build(ctx context.Context, name, module string, args ...string) (string, error) {
	path, err := filepath.Abs(filepath.Join("..", ".tools", "bench", name))
	if err != nil {
		return "", err
	}
	if output, err := exec.CommandContext(ctx, "go", append([]string{"build", "-C", module, "-o", path}, args...)...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return path, nil
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}

// start runs the server, and waits until a route of its answers.
func (s *server) start(ctx context.Context, ready, program string, args ...string) error {
	var log bytes.Buffer
	s.process = exec.CommandContext(ctx, program, args...)
	s.process.Stdout, s.process.Stderr = &log, &log
	if err := s.process.Start(); err != nil {
		return err
	}
	for range 600 {
		if _, err := s.ask(ctx, http.MethodGet, ready); err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		time.Sleep(100 * time.Millisecond)
	}
	s.stop()
	return fmt.Errorf("%s did not start:\n%s", s.name, &log)
}

func (s *server) stop() {
	_ = s.process.Process.Signal(syscall.SIGTERM) // it may have ended
	_ = s.process.Wait()
}

func (s *server) ask(ctx context.Context, method, route string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.address+route, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s %s: %s: %s", method, route, response.Status, body)
	}
	return string(body), err
}

func saysAllowed(answer []byte) bool { return bytes.Contains(answer, []byte(`"allowed":true`)) }

// startDaemon starts authzd with its defaults: tokens, and durable audit.
func (b *bench) startDaemon(ctx context.Context, c *cluster, providers string) (*server, error) {
	program, err := b.build(ctx, "authzd", "..", "./cmd/authzd")
	if err != nil {
		return nil, err
	}
	return b.startDaemonFrom(ctx, program, c, providers)
}

func (b *bench) startDaemonFrom(ctx context.Context, program string, c *cluster, providers string) (*server, error) {
	state, err1 := os.MkdirTemp(b.scratch, "state")
	address, err2 := freeAddress()
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	s := &server{name: "authzd", address: address, route: "/v1/decisions", allows: saysAllowed, body: func(r request) any { return r.forAuthzd() }}
	if err := s.start(ctx, "/readyz", program, "serve", "--policy", b.folders[c], "--state", state, "--listen", address, "--providers", providers); err != nil {
		return nil, err
	}
	token, err := os.ReadFile(filepath.Join(state, "token"))
	s.token = strings.TrimSpace(string(token))
	return s, err
}

// startOPA starts the stock server on authzd's bundle.
func (b *bench) startOPA(ctx context.Context, c *cluster) (*server, error) {
	authzd, err := b.build(ctx, "authzd", "..", "./cmd/authzd")
	if err != nil {
		return nil, err
	}
	bundle := filepath.Join(b.scratch, c.name+".tar.gz")
	if output, err := exec.CommandContext(ctx, authzd, "compile", "--policy", b.folders[c], "--out", bundle).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, output)
	}
	return b.runOPA(ctx, &server{name: "OPA on our bundle", route: "/v1/data/authzd/stock/decision", allows: saysAllowed}, bundle)
}

// startBareOPA starts it on the least Rego that gives the verdict.
func (b *bench) startBareOPA(ctx context.Context, c *cluster) (*server, error) {
	folder, err := os.MkdirTemp(b.scratch, "bare")
	if err != nil {
		return nil, err
	}
	data, _ := json.Marshal(c.indexedData()) // plain maps
	if err := errors.Join(os.WriteFile(filepath.Join(folder, "data.json"), data, 0o600), os.WriteFile(filepath.Join(folder, "bench.rego"), []byte(indexed), 0o600)); err != nil {
		return nil, err
	}
	allows := func(answer []byte) bool { return bytes.Contains(answer, []byte(`"result":true`)) }
	return b.runOPA(ctx, &server{name: "OPA on bare indexed Rego", route: "/v1/data/bench/allow", allows: allows}, folder)
}

// runOPA has logging off, and the store that is quickest to read.
func (b *bench) runOPA(ctx context.Context, s *server, bundle string) (*server, error) {
	program, err1 := b.build(ctx, "opa", ".", "github.com/open-policy-agent/opa")
	address, err2 := freeAddress()
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	s.address, s.body = address, func(r request) any { return object{"input": r.forAuthzd()} }
	return s, s.start(ctx, "/health?bundles", program, "run", "--server", "--addr", address, "--bundle", bundle,
		"--log-level", "error", "--skip-version-check", "--optimize-store-for-read-speed")
}
