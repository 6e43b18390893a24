package reload

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/yarn-authzd/authzd/internal/daemon/statedir"
	"github.com/yarn-authzd/authzd/internal/daemon/tokens"
	"github.com/yarn-authzd/authzd/internal/engine/bundles"
	"github.com/yarn-authzd/authzd/internal/format/text"
	"github.com/yarn-authzd/authzd/policies"
)

const (
	fetchTimeout   = 30 * time.Second
	longestBackOff = 10 * time.Minute
	bundleCause    = "the bundle server"
)

// A poller fetches a bundle, and keeps the last good one in the state folder.
type poller struct {
	url       string
	name      string // the URL without its query, which may hold a secret
	tokenFile string
	kept      string // the last good bundle's path
	etag      string // and its ETag, once the server has given it
	lastError error
}

func newPoller(s Settings, state string) *poller {
	name, _, _ := strings.Cut(s.BundleURL, "?")
	// Named after its URL, so that another server's bundle is never taken for it.
	kept := filepath.Join(state, fmt.Sprintf("bundle-%.4x.tar.gz", sha256.Sum256([]byte(name))))
	return &poller{url: s.BundleURL, name: name, tokenFile: s.BundleTokenFile, kept: kept}
}

var client = &http.Client{
	Timeout: fetchTimeout,
	CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) >= 10 {
			return errors.New("too many redirects")
		}
		if !tokens.SafeToSend(next.URL) {
			next.Header.Del("Authorization")
		}
		return nil
	},
}

// A download is a bundle that has come and has not yet taken over. A nil one
// stands for no news.
type download struct {
	poller     *poller
	path, etag string
}

// fetch returns nil if the server has nothing newer than the bundle with this ETag.
func (p *poller) fetch(ctx context.Context, etag string) (content []byte, newETag string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url, nil)
	if err != nil {
		return nil, "", err
	}
	// Or Go would unpack a bundle that the server marks as gzip.
	request.Header.Set("Accept-Encoding", "identity")
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	if p.tokenFile != "" {
		file, err := os.ReadFile(p.tokenFile)
		token, _ := text.Decode(file)
		if token = strings.TrimSpace(token); err != nil || token == "" {
			return nil, "", errors.Join(fmt.Errorf("%s holds no token", p.tokenFile), err)
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, "", failure.Err // without the URL
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified {
		return nil, etag, nil
	}
	content, err = io.ReadAll(io.LimitReader(response.Body, policies.MaxFileBytes+1))
	switch {
	case response.StatusCode != http.StatusOK:
		err = fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	case len(content) > policies.MaxFileBytes:
		err = fmt.Errorf("the bundle is larger than the limit of %d MiB", policies.MaxFileBytes>>20)
	case err == nil && !bundles.Is(content): // or it would be read as a policy file, with no signature
		err = errors.New("the server's answer is not a bundle")
	}
	return content, response.Header.Get("ETag"), err
}

// receive stores what fetch returned where the policy reader can open it.
func (p *poller) receive(content []byte, etag string, err error) (*download, error) {
	fresh := &download{p, strings.Replace(p.kept, ".tar.gz", "-new.tar.gz", 1), etag}
	if err == nil && content != nil {
		err = statedir.WriteFile(fresh.path, content)
	}
	if p.lastError = nil; err != nil {
		p.lastError = fmt.Errorf("%s: %w", p.name, err)
	}
	if err != nil || content == nil {
		return nil, p.lastError
	}
	return fresh, nil
}

// file returns the path of the bundle to read.
func (p *poller) file(fresh *download) (string, error) {
	if fresh != nil {
		return fresh.path, nil
	}
	if _, err := os.Stat(p.kept); err != nil {
		return "", errors.Join(errors.New("no bundle has come yet"), p.lastError)
	}
	return p.kept, nil
}

func (d *download) keep(logger *slog.Logger) {
	if d == nil {
		return
	}
	if err := os.Rename(d.path, d.poller.kept); err != nil {
		logger.Warn("the bundle could not be kept for a restart", "error", err)
		return
	}
	d.poller.etag = d.etag
}

func (d *download) discard() {
	if d != nil {
		_ = os.Remove(d.path) // it is gone if it was kept
	}
}

// fetchOrKeep is for a reload that goes on with the last good bundle if the
// server is away, so that a local file can still be changed.
func (m *Manager) fetchOrKeep(ctx context.Context) *download {
	if m.poller == nil {
		return nil
	}
	fresh, err := m.poller.receive(m.poller.fetch(ctx, m.poller.etag))
	if err != nil {
		m.logger.Warn("no new bundle could be fetched", "error", err)
	}
	return fresh
}

// poll backs off after each failure, with jitter, so that many daemons don't
// return to a server all at once.
func (m *Manager) poll(ctx context.Context) {
	for wait := m.settings.BundleInterval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait - rand.N(wait/10)):
		}
		if m.pollOnce(ctx) == nil {
			wait = m.settings.BundleInterval
		} else {
			wait = min(2*wait, max(longestBackOff, m.settings.BundleInterval))
		}
	}
}

func (m *Manager) pollOnce(ctx context.Context) error {
	m.mu.Lock()
	etag := m.poller.etag
	m.mu.Unlock()
	// A slow server must not hold up a ResourceManager's refresh.
	content, newETag, err := m.poller.fetch(ctx, etag)

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.poller.etag != etag {
		return nil // a reload has fetched one since
	}
	fresh, err := m.poller.receive(content, newETag, err)
	switch status := m.Status(); {
	case err != nil:
		m.refused(ctx, nil, bundleCause, err)
		return err
	case fresh == nil && (status.Error == "" || status.Cause != bundleCause):
		return nil
	default:
		return m.reload(ctx, bundleCause, fresh, true)
	}
}
