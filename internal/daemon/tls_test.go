package daemon_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
)

// selfSigned writes a certificate for 127.0.0.1 and its key to one file.
func selfSigned(t *testing.T, path string) string {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: filepath.Base(path)}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	content := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestTLS(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	own, rm, stranger := selfSigned(t, dir+"/own"), selfSigned(t, dir+"/rm"), selfSigned(t, dir+"/stranger")
	d := daemontest.Run(t, t.TempDir(), nil, "--policy", policyFolder(t), "--tls-cert", own, "--tls-key", own, "--tls-client-ca", rm)
	ask := func(args ...string) (string, error) {
		return authzd(t, append(args, "decide", "--server", d.URL, "--token-file", d.State+"/token", "--user", "maria", "--queue", "etl")...)
	}
	trusted := []string{"--tls-ca=" + own, "--tls-cert=" + rm, "--tls-key=" + rm}
	output, err := ask(trusted...)
	require.NoError(t, err, output)

	for _, args := range [][]string{
		{"--tls-ca=" + own},
		{"--tls-ca=" + own, "--tls-cert=" + stranger, "--tls-key=" + stranger},
		{"--tls-ca=" + stranger, "--tls-cert=" + rm, "--tls-key=" + rm},
	} {
		output, err := ask(args...)
		require.EqualError(t, err, "exit status 2")
		assert.Contains(t, output, "asking the daemon")
	}

	selfSigned(t, own)
	_, err = ask(trusted...)
	require.Error(t, err, "the old certificate still serves")
	require.NoError(t, d.Process.Signal(syscall.SIGHUP))
	awaitLog(t, d, "cause=SIGHUP")
	output, err = ask(trusted...)
	require.NoError(t, err, output)
}
