package plugins_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/hashicorp/go-plugin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/plugins"
	"github.com/yarn-authzd/authzd/plugins/internal/wire"
)

// unaryPlugin is a provider as one would write it in another language: plain
// gRPC calls, with no stream and nothing of this package.
type unaryPlugin struct{ raw }

func serveUnary() {
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "YARN_AUTHZD_PLUGIN", MagicCookieValue: "provider"},
		Plugins:         plugin.PluginSet{"provider": &unaryPlugin{}},
		GRPCServer:      plugin.DefaultGRPCServer,
	})
}

func (*unaryPlugin) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	wire.RegisterProviderServer(server, unaryDescriber{})
	wire.RegisterUnaryProviderServer(server, unaryDecider{})
	return nil
}

type unaryDescriber struct {
	wire.UnimplementedProviderServer
}

func (unaryDescriber) Describe(context.Context, *emptypb.Empty) (*wire.Description, error) {
	return &wire.Description{Name: "unary", Unary: true}, nil
}

type unaryDecider struct {
	wire.UnimplementedUnaryProviderServer
}

func (unaryDecider) Decide(_ context.Context, query *wire.Query) (*wire.Answer, error) {
	switch query.Request.User {
	case "crash":
		os.Exit(3)
	case "hang":
		select {}
	case "fail":
		return nil, errors.New("the calendar is missing")
	}
	return &wire.Answer{Decision: &wire.Decision{Allowed: !query.DryRun, Queue: query.Request.User}}, nil
}

func TestAUnaryPluginIsAskedAndSupervised(t *testing.T) {
	t.Parallel()
	client := start(t, role("unary"))
	ask := func(ctx context.Context, user string, dryRun bool) (entity.Decision, error) {
		answer, err := client.Decide(ctx, plugins.Query{Request: entity.Request{Subject: entity.Subject{User: user}}, DryRun: dryRun})
		return answer.Decision, err
	}

	short, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := ask(short, "hang", false)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	for _, dryRun := range []bool{false, true} {
		decision, err := ask(t.Context(), "ann", dryRun)
		require.NoError(t, err, "a query that hangs holds up no other")
		assert.Equal(t, entity.Decision{Allowed: !dryRun, Queue: "ann"}, decision)
	}

	_, err = ask(t.Context(), "fail", false)
	require.EqualError(t, err, "the calendar is missing")
	assert.Zero(t, client.Status().Restarts)

	_, err = ask(t.Context(), "crash", false)
	require.EqualError(t, err, "its process ended")
	decision, err := ask(t.Context(), "bob", false)
	require.NoError(t, err)
	assert.Equal(t, "bob", decision.Queue)
	assert.Equal(t, 1, client.Status().Restarts)
}
