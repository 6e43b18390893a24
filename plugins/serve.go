package plugins

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/yarn-authzd/authzd/plugins/internal/wire"
)

// ErrNoHost is the error for serving in a process that no host started.
var ErrNoHost = errors.New("this is an authzd plugin: its host starts it, and it is not run by hand")

// Hosted reports whether a host started this process as a plugin.
func Hosted() bool {
	return os.Getenv(handshake.MagicCookieKey) == handshake.MagicCookieValue
}

// Serve answers for a provider until the host that started this process ends,
// or ctx does. Call it from main, and write nothing to standard output first.
// What the process logs or prints goes to the host's log.
func Serve(ctx context.Context, provider Provider) error {
	return serve(ctx, func(server *grpc.Server) {
		wire.RegisterProviderServer(server, &providerServer{provider: provider})
	})
}

// cleanUpTime is how long a plugin may outlive its host.
const cleanUpTime = 3 * time.Second

func serve(ctx context.Context, register func(*grpc.Server)) error {
	if !Hosted() {
		return ErrNoHost
	}
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	syscall.CloseOnExec(lifelineFD)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(lifelineFD, "lifeline"))
		time.AfterFunc(cleanUpTime, func() { os.Exit(1) })
		stop()
	}()
	go func() {
		defer stop()
		plugin.Serve(&plugin.ServeConfig{
			HandshakeConfig: handshake,
			Plugins:         plugin.PluginSet{pluginName: grpcPlugin{register: register}},
			Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, DisableTime: true}),
			GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
				return grpc.NewServer(append(options,
					grpc.MaxRecvMsgSize(maxMessageBytes),
					grpc.StaticStreamWindowSize(windowBytes),
					grpc.StaticConnWindowSize(windowBytes))...)
			},
		})
	}()
	<-ctx.Done()
	removeSocket(os.Getenv(plugin.EnvUnixSocketDir))
	return nil
}
