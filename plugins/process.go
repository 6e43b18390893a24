package plugins

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/yarn-authzd/authzd/plugins/internal/wire"
)

// A process is one run of a plugin.
type process struct {
	dispensed
	*stream
	provider wire.ProviderClient

	cmd       *exec.Cmd
	client    *plugin.Client
	running   context.Context // ends with kill
	kill      context.CancelFunc
	lifeline  *os.File
	socketDir string
}

func launch(ctx context.Context, config *Config) (_ *process, err error) {
	pin, err := config.pin()
	if err != nil {
		return nil, err
	}
	running, kill := context.WithCancel(context.Background())
	p := &process{running: running, kill: kill}
	stderr := &logWriter{logger: config.Logger}
	defer func() {
		if err != nil {
			p.stop(0)
			err = explainStart(err, config, pin, stderr)
		}
	}()
	deadline := time.Now().Add(config.StartTimeout)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	defer context.AfterFunc(ctx, kill)()

	if p.socketDir, err = makeSocketDir(); err != nil {
		return nil, err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p.lifeline = ours

	p.cmd = exec.CommandContext(running, config.Path, config.Args...)
	p.cmd.Env = config.environment(p.socketDir)
	p.cmd.ExtraFiles = []*os.File{theirs}
	// A group of its own keeps the terminal's signals from the plugin, and lets
	// its children, which would hold its pipes open, be killed with it.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.Cancel = func() error { return syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }
	p.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  handshake,
		Plugins:          plugin.PluginSet{pluginName: grpcPlugin{}},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		Cmd:              p.cmd,
		SkipHostEnv:      true,
		SecureConfig:     pin,
		StartTimeout:     config.StartTimeout,
		Logger:           hclog.NewNullLogger(),
		Stderr:           stderr,
		SyncStdout:       &logWriter{logger: config.Logger},
		SyncStderr:       &logWriter{logger: config.Logger},
		GRPCDialOptions:  []grpc.DialOption{grpc.WithStaticStreamWindowSize(windowBytes), grpc.WithStaticConnWindowSize(windowBytes)},
	})
	err = p.connect()
	// go-plugin has a timer of its own, which may fire before ours does. So the
	// clock says whether the time is up, and not the error or the context.
	if !time.Now().Before(deadline) {
		return p, errors.New("it did not start in time")
	}
	return p, err
}

func (p *process) connect() error {
	protocol, err := p.client.Client()
	if err != nil {
		return err
	}
	end, err := protocol.Dispense(pluginName)
	if err != nil {
		return err
	}
	p.dispensed = end.(dispensed)
	p.provider = wire.NewProviderClient(p.conn)
	return nil
}

// open makes the way for queries that the plugin's description asks for.
func (p *process) open(description *wire.Description) (err error) {
	if description.Unary {
		p.stream = openUnary(p.running, wire.NewUnaryProviderClient(p.conn), p.exited)
		return nil
	}
	p.stream, err = openStream(p.running, p.provider)
	return err
}

// stop asks the process to end, and kills it after the grace. go-plugin's own
// Kill would wait for ever on one that is stopped, so it comes last.
func (p *process) stop(grace time.Duration) {
	_ = p.lifeline.Close()
	select {
	case <-p.exited:
	case <-time.After(grace):
	}
	p.kill()
	if p.client != nil {
		p.client.Kill()
	}
	removeSocket(p.socketDir)
}

// explainStart puts go-plugin's errors in an operator's terms.
func explainStart(err error, config *Config, pin *plugin.SecureConfig, stderr *logWriter) error {
	message, _, _ := strings.Cut(err.Error(), "\n")
	if errors.Is(err, plugin.ErrChecksumsDoNotMatch) {
		return fmt.Errorf("the SHA-256 of %s is %x, not the pinned %x", config.Path, pin.Hash.Sum(nil), pin.Checksum)
	}
	if _, rest, found := strings.Cut(message, "API version with plugin. Plugin version: "); found && !strings.Contains(message, "core") {
		version, _, _ := strings.Cut(rest, ",")
		return fmt.Errorf("%s speaks version %s of the provider protocol, and this host speaks version %d", config.Path, version, ProtocolVersion)
	}
	line, unrecognized := strings.CutPrefix(message, "Unrecognized remote plugin message: ")
	switch {
	case unrecognized && line != "":
		return fmt.Errorf("%s is not an authzd plugin: it printed %.100q in place of the handshake", config.Path, line)
	case unrecognized || strings.Contains(message, "exited before"):
		return fmt.Errorf("%s ended before the handshake%s", config.Path, stderr.firstWords())
	default:
		return err
	}
}

const socketDirPrefix = "authzd-plugin-"

// makeSocketDir returns a folder that only this user can enter, which is what
// keeps others from the socket.
func makeSocketDir() (string, error) {
	base := os.TempDir()
	if len(base) > 55 { // a socket's whole path has room for about 100 bytes
		base = "/tmp"
	}
	return os.MkdirTemp(base, socketDirPrefix)
}

// removeSocket is called on both sides, since either may be killed.
func removeSocket(dir string) {
	if strings.HasPrefix(filepath.Base(dir), socketDirPrefix) {
		_ = os.RemoveAll(dir)
	}
}
