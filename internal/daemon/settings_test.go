package daemon

import (
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/daemon/providers"
)

func resolve(t *testing.T, file string, environment []string, args ...string) (*Settings, error) {
	path := filepath.Join(t.TempDir(), "settings.yaml")
	require.NoError(t, os.WriteFile(path, []byte(file), 0o600))
	settings, flags := NewSettings(providers.Process), pflag.NewFlagSet("", pflag.ContinueOnError)
	settings.AddFlags(flags)
	require.NoError(t, flags.Parse(append(args, "--settings", path)))
	return settings, settings.Resolve(environment)
}

func TestFlagsWinOverVariablesAndVariablesOverTheFile(t *testing.T) {
	file := "\ufeffpolicy: [conf, /etc/more]\r\nstate: /a\r\nlisten: 127.0.0.1:1\r\nmax-concurrent: 1\r\naudit-spool: Yes\r\naudit-retention: 400d\r\n" +
		"plugin:\r\n  - bin/freeze@sha256:ab --until a/../b\r\n"
	s, err := resolve(t, file, []string{"AUTHZD_LISTEN=127.0.0.1:2", "AUTHZD_MAX_CONCURRENT=2", "AUTHZD_TOKEN=x", "AUTHZD_STATE="}, "--max-concurrent=3")
	require.NoError(t, err)
	folder := filepath.Dir(s.file)
	assert.Equal(t, []string{folder + "/conf", "/etc/more"}, s.Policy.Paths)
	assert.Equal(t, []any{"/a", "127.0.0.1:2", 3, true, 400 * 24 * time.Hour}, []any{s.Audit.Dir, s.Listen, s.MaxConcurrent, s.Audit.Spool, s.Audit.Retention})
	assert.Equal(t, []any{folder + "/bin/freeze", []string{"--until", "a/../b"}}, []any{s.Providers.Plugins[0].Path, s.Providers.Plugins[0].Args})

	s, err = resolve(t, file, []string{"AUTHZD_POLICY=/x:/y", "AUTHZD_PLUGIN=/bin/thaw@sha256:cd"})
	require.NoError(t, err)
	require.Len(t, s.Providers.Plugins, 1)
	assert.Equal(t, "/bin/thaw", s.Providers.Plugins[0].Path)
	assert.Equal(t, []string{"/x", "/y"}, s.Policy.Paths)
	_, err = resolve(t, "", nil)
	require.ErrorContains(t, err, "the file is empty")
}

func TestMistakesInSettings(t *testing.T) {
	const url = "postgres://u:hunter2@127.0.0.1/db"
	for _, c := range []struct {
		file        string
		environment []string
		args        []string
		want        string
	}{
		{file: "state: /a\nlisen: x", want: `settings.yaml:2:1: .*did you mean "listen"`},
		{file: "audit_url: " + url, want: `did you mean "audit-url"`},
		{file: "state: /a\nstate: /b", want: "settings.yaml:2:1: "},
		{file: "state:", want: "settings.yaml:1:1: state needs one plain value"},
		{file: "state: ~/a", want: "~ is not expanded here"},
		{file: "max-concurrent: many", want: "want a whole number"},
		{file: "audit-retention: 12m", want: "m is minutes"},
		{file: "audit-retention: 400", want: "not a length of time"},
		{file: "audit-url:" + url, want: "settings.yaml:1:1: "},
		{file: "audit-url=" + url + ": x", want: "settings.yaml:1:1: "},
		{file: "log-format: xml", want: "want text or json"},
		{environment: []string{"AUTHZD_AUDIT_ULR=" + url}, want: "did you mean AUTHZD_AUDIT_URL"},
		{environment: []string{"AUTHZD_AUDIT_SPOOL=maybe"}, want: "AUTHZD_AUDIT_SPOOL: want true or false"},
		{args: []string{"--audit-url", url}, want: "process list"},
	} {
		_, err := resolve(t, c.file, c.environment, c.args...)
		if assert.Error(t, err, c.want) {
			assert.Regexp(t, c.want, err.Error())
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestTheShippedSettingsLoad(t *testing.T) {
	content, err := os.ReadFile("../../deploy/settings.yaml")
	require.NoError(t, err)
	s, err := resolve(t, string(content), nil)
	require.NoError(t, err)
	assert.Equal(t, "/var/lib/authzd", s.Audit.Dir)
}

func TestOnlyLoopbackGoesWithoutTLS(t *testing.T) {
	for address, private := range map[string]bool{"127.0.0.1": true, "::1": true, "": false, "0.0.0.0": false, "::": false, "192.0.2.1": false} {
		err := checkPlain(&net.TCPAddr{IP: net.ParseIP(address)})
		assert.Equal(t, private, err == nil, address)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("policy: [a, b]\naudit-spool: on\n")
	f.Add("state: &a [*a]\n---\n")
	f.Fuzz(func(t *testing.T, content string) {
		s := NewSettings(providers.Process)
		s.file = "settings.yaml"
		if err := s.parseFile(content); err != nil {
			assert.Contains(t, err.Error(), "settings.yaml")
		}
	})
}
