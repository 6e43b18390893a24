package providers

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/yarn-authzd/authzd/admission"
	"github.com/yarn-authzd/authzd/plugins"
)

// Mode says which of the built-in providers run as plugin processes.
type Mode string

// The modes.
const (
	InProcess  Mode = "in-process"  // none
	Process    Mode = "process"     // lifetime and autoqueue
	ProcessAll Mode = "process-all" // the authorizer too
)

// Settings say which providers to start. The zero value runs the built-in ones
// in this process.
type Settings struct {
	Mode Mode
	// Plugins are third parties' providers.
	Plugins []plugins.Config
	// Timeout is how long a request waits for plugin processes.
	Timeout time.Duration
	// Executable is the authzd that serves the built-in providers. The default
	// is the one that is running.
	Executable string
}

// AddFlags adds --providers, --plugin and --provider-timeout.
func (s *Settings) AddFlags(flags *pflag.FlagSet, defaultMode Mode) {
	s.Mode = defaultMode
	flags.Var((*modeFlag)(&s.Mode), "providers", "`WHERE` the built-in providers run: in-process, process (lifetime and autoqueue as plugins) or process-all (the authorizer too)")
	flags.Var((*pluginFlag)(&s.Plugins), "plugin", "add a third-party provider, as `'PATH@sha256:HEX [ARG…]'`; arguments are split at white space, with no quoting; repeatable")
	flags.DurationVar(&s.Timeout, "provider-timeout", admission.DefaultTimeout, "refuse a request that has waited this `DURATION` in total for plugin processes")
}

type modeFlag Mode

func (m *modeFlag) String() string { return string(*m) }
func (*modeFlag) Type() string     { return "mode" }

func (m *modeFlag) Set(value string) error {
	if mode := Mode(value); mode != InProcess && mode != Process && mode != ProcessAll {
		return fmt.Errorf("want %s, %s or %s", InProcess, Process, ProcessAll)
	}
	*m = modeFlag(value)
	return nil
}

type pluginFlag []plugins.Config

func (*pluginFlag) String() string { return "" }
func (*pluginFlag) Type() string   { return "plugin" }

// Set takes the path as it stands, spaces and all, since the pin marks its end.
func (p *pluginFlag) Set(value string) error {
	path, rest, _ := strings.Cut(value, "@sha256:")
	words := strings.Fields(rest)
	if path == "" || len(words) == 0 {
		return errors.New("want PATH@sha256:HEX, with the checksum that sha256sum prints for PATH")
	}
	*p = append(*p, plugins.Config{Path: path, SHA256: words[0], Args: words[1:]})
	return nil
}
