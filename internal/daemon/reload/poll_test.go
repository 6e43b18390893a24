package reload_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/daemon/reload"
	"github.com/yarn-authzd/authzd/internal/engine/bundles"
	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
)

// A bundleServer serves one file to those with its token, and nothing if the file is empty.
type bundleServer struct {
	file        atomic.Pointer[[]byte]
	notModified atomic.Int32
	key         []byte
	flags       []string
}

func newBundleServer(t *testing.T) *bundleServer {
	t.Helper()
	private, public := policytest.KeyPair(t)
	s := &bundleServer{key: private}
	s.publish(compile(t, 1, private))
	web := httptest.NewServer(s)
	t.Cleanup(web.Close)
	folder := policytest.Folder(t, map[string]string{"key": string(public), "token": "sesame\r\n"})
	s.flags = []string{
		"--bundle-url", web.URL + "/policy.tar.gz?signature=hunter2", "--bundle-interval", "100ms",
		"--bundle-key", filepath.Join(folder, "key"), "--bundle-token-file", filepath.Join(folder, "token"),
	}
	return s
}

func (s *bundleServer) publish(file []byte) { s.file.Store(&file) }

func (s *bundleServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	file := *s.file.Load()
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256(file))
	switch {
	case r.Header.Get("Authorization") != "Bearer sesame":
		w.WriteHeader(http.StatusUnauthorized)
	case len(file) == 0:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.Header.Get("If-None-Match") == etag:
		s.notModified.Add(1)
		w.WriteHeader(http.StatusNotModified)
	default:
		w.Header().Set("ETag", etag)
		_, _ = w.Write(file)
	}
}

func compile(t *testing.T, n int, key []byte) []byte {
	t.Helper()
	var file bytes.Buffer
	require.NoError(t, bundles.Write(&file, policytest.YAML(t, policyOf(n)), key))
	return file.Bytes()
}

func TestOnlyASignedBundleTakesOver(t *testing.T) {
	t.Parallel()
	server := newBundleServer(t)
	d := daemontest.Start(t, t.TempDir(), server.flags...)
	waitUntil(t, d, "polls with the ETag", func() bool { return server.notModified.Load() > 1 })
	assert.EqualValues(t, 1, status(t, d).Succeeded)

	otherKey, _ := policytest.KeyPair(t)
	for want, file := range map[string][]byte{
		"is not signed":             compile(t, 9, nil),
		"not signed with this key":  compile(t, 9, otherKey),
		"answer is not a bundle":    []byte(policyOf(9)),
		"answered 503 Service Unav": nil,
	} {
		assert.Contains(t, waitForFailure(t, d, func() { server.publish(file) }), want)
		assert.Equal(t, 1, *decide(t, d, "ann").Priority)
		server.publish(compile(t, 1, server.key))
		waitUntil(t, d, "the error to clear", func() bool { return status(t, d).Error == "" })
	}
	server.publish(compile(t, 2, server.key))
	waitForPolicy(t, d, 2)
	assert.NotContains(t, d.Log(), "hunter2")
	assert.NotContains(t, d.Log(), "sesame")
}

func TestADaemonStartsAndReloadsWhileTheBundleServerIsAway(t *testing.T) {
	t.Parallel()
	server, state, local := newBundleServer(t), t.TempDir(), filepath.Join(t.TempDir(), "local.yaml")
	write(t, local, "version: 1")
	d := daemontest.Run(t, state, nil, append(server.flags, "--policy", local)...)
	require.NoError(t, d.Process.Kill())
	_ = d.Wait()

	server.publish(nil)
	d = daemontest.Run(t, state, nil, append(server.flags, "--policy", local)...)
	write(t, local, "version: 1\ndeny: {users: mal}")
	d.Want(http.StatusOK, "POST /v1/reload", "")
	assert.Equal(t, 1, *decide(t, d, "ann").Priority)
	assert.False(t, decide(t, d, "mal").Allowed)
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	for want, settings := range map[string]reload.Settings{
		"give the policy":       {},
		"an http or https URL":  {BundleURL: "policy.tar.gz"},
		"must hold no password": {BundleURL: "https://a:b@bundles.example/p"},
		"must be signed":        {BundleURL: "https://bundles.example/p"},
		"in the clear":          {BundleURL: "http://bundles.example/p", BundleKey: "k", BundleTokenFile: "t"},
		"100ms or more":         {BundleURL: "https://bundles.example/p", BundleKey: "k", BundleInterval: time.Millisecond},
	} {
		assert.ErrorContains(t, settings.Check(), want)
	}
}
