package plugins_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-plugin"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
	"github.com/yarn-authzd/authzd/lifetime"
	"github.com/yarn-authzd/authzd/plugins"
	"github.com/yarn-authzd/authzd/plugins/internal/wire"
)

// patience is how long a test waits for what should take a moment.
const patience = 60 * time.Second

// The test binary is its own plugin, in the role that its argument names.
func TestMain(m *testing.M) {
	if !plugins.Hosted() && os.Args[len(os.Args)-1] != "host" {
		testenv.OverlapWaits()
		os.Exit(m.Run())
	}
	var err error
	switch ctx := context.Background(); os.Args[1] {
	case "puppet":
		err = plugins.Serve(ctx, &puppet{})
	case "lifetime":
		err = plugins.Serve(ctx, newFickle())
	case "unasked":
		serveRaw(plugins.ProtocolVersion)
	case "unary":
		serveUnary()
	case "newer":
		serveRaw(plugins.ProtocolVersion + 1)
	case "chatty":
		fmt.Println("hello, world")
		time.Sleep(patience)
	case "silent":
		time.Sleep(patience)
	case "failing":
		err = errors.New("the calendar is missing")
	case "host":
		var client *plugins.Client
		if client, err = plugins.Start(ctx, role("puppet")); err == nil {
			fmt.Println(client.Status().PID)
			time.Sleep(patience)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func role(name string) plugins.Config {
	path, _ := os.Executable()
	return plugins.Config{
		Name: name, Path: path, Args: []string{name}, Env: []string{"GORACE=atexit_sleep_ms=0"},
		Timeout: patience, Logger: slog.New(slog.DiscardHandler),
	}
}

func start(t testing.TB, config plugins.Config) *plugins.Client {
	t.Helper()
	client, err := plugins.Start(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return client
}

// A puppet does what the request's user says.
type puppet struct{ plugins.Revisions[bool] }

func (*puppet) Describe(context.Context) (plugins.Description, error) {
	return plugins.Description{Name: "puppet", Version: "1.2", Questions: []plugins.Question{plugins.Authorize}}, nil
}

func (p *puppet) Configure(_ context.Context, revision plugins.Revision) (plugins.Interest, error) {
	if revision.ID == "bad" {
		return plugins.Interest{}, errors.New("I don't like it")
	}
	p.Keep(revision.ID, true)
	return plugins.Interest{Actions: []entity.Action{entity.Kill}, SubmissionsTo: []string{"root.a"}}, nil
}

func (p *puppet) Decide(_ context.Context, query plugins.Query) (plugins.Answer, error) {
	if _, err := p.Get(query.Revision); err != nil {
		return plugins.Answer{}, err
	}
	switch query.Request.User {
	case "crash":
		os.Exit(3)
	case "panic":
		panic("oops")
	case "hang":
		select {}
	case "log":
		slog.Warn("disk is low", "free", 7)
		fmt.Println("plain\x1b[2J words")
	case "environment":
		query.Draft.Queue = fmt.Sprint(os.Environ())
	}
	return plugins.Answer{Decision: query.Draft}, nil
}

func order(ctx context.Context, provider plugins.Provider, revision, user string) (entity.Decision, error) {
	answer, err := provider.Decide(ctx, plugins.Query{
		Question: plugins.Authorize, Revision: revision,
		Request: entity.Request{Subject: entity.Subject{User: user}}, Draft: entity.Decision{Allowed: true, Queue: user},
	})
	return answer.Decision, err
}

func configure(t testing.TB, provider plugins.Provider, revisions ...string) {
	t.Helper()
	for _, id := range revisions {
		_, err := provider.Configure(t.Context(), plugins.Revision{ID: id})
		require.NoError(t, err)
	}
}

// fickle is the lifetime provider until SIGUSR1. Then it answers nonsense for
// a while, and crashes.
type fickle struct {
	plugins.Provider
	mad    context.Context
	spoilt atomic.Int64
}

func newFickle() *fickle {
	mad, _ := signal.NotifyContext(context.Background(), syscall.SIGUSR1)
	return &fickle{Provider: lifetime.NewProvider(), mad: mad}
}

func (f *fickle) Decide(ctx context.Context, query plugins.Query) (plugins.Answer, error) {
	answer, err := f.Provider.Decide(ctx, query)
	if f.mad.Err() == nil {
		return answer, err
	}
	spoilt := f.spoilt.Add(1)
	if spoilt == 200 {
		os.Exit(3)
	}
	switch d := &answer.Decision; spoilt % 6 {
	case 0:
		*d = entity.Decision{}
	case 1:
		*d = entity.Decision{Allowed: true}
	case 2:
		d.SetLifetime(query.Request.Time, 0)
	case 3:
		d.Queue = "root.elsewhere"
	case 4:
		d.Priority = new(99)
	case 5:
		d.LifetimeSeconds = new(int64(-5))
	}
	return answer, nil
}

// raw speaks the protocol without this package, and answers queries that
// nobody sent.
type raw struct {
	plugin.NetRPCUnsupportedPlugin
	wire.UnimplementedProviderServer
}

func serveRaw(version uint) {
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{ProtocolVersion: version, MagicCookieKey: "YARN_AUTHZD_PLUGIN", MagicCookieValue: "provider"},
		Plugins:         plugin.PluginSet{"provider": &raw{}},
		GRPCServer:      plugin.DefaultGRPCServer,
	})
}

func (r *raw) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	wire.RegisterProviderServer(server, r)
	return nil
}

func (*raw) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, errors.ErrUnsupported
}

func (*raw) Describe(context.Context, *emptypb.Empty) (*wire.Description, error) {
	return &wire.Description{Name: "raw"}, nil
}

func (*raw) Decide(stream wire.Provider_DecideServer) error {
	for {
		if _, err := stream.Recv(); err != nil {
			return err
		}
		_ = stream.Send(&wire.Answers{Answers: []*wire.Answer{{Id: 1 << 40, Decision: &wire.Decision{Allowed: true}}}})
	}
}

// A sharedBuffer is a log that a test reads while it is written.
type sharedBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (s *sharedBuffer) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.b.Write(data)
}

func (s *sharedBuffer) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.b.String()
}
