package console_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

const patience = 2 * time.Minute

// A browser is a headless Chromium. Its test fails if a page throws, or breaks the content policy.
type browser struct {
	t    *testing.T
	ctx  context.Context
	site string
}

func newBrowser(t *testing.T, site string) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium(t)), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, free := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, stop := chromedp.NewContext(ctx)
	messages, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for m, err := range messages {
			if err != nil {
				return
			}
			// The network reports each status of 4xx, which tests ask for.
			assert.False(t, m.IsException() || m.Type == "error" && m.Source != "network", "the browser says: %v", m)
		}
	}()
	t.Cleanup(func() {
		stop()
		free()
		<-heard
	})
	return &browser{t, ctx, site}
}

func chromium(t *testing.T) string {
	testenv.Slow(t)
	path, err := exec.LookPath("chromium")
	testenv.Need(t, err == nil, "Chromium, as the command chromium")
	return path
}

// signedIn signs in by keyboard, with the first token.
func signedIn(t *testing.T, d *daemontest.Daemon) *browser {
	b := newBrowser(t, d.URL)
	b.open("/")
	require.Equal(t, 200, b.enter("token", d.Token))
	return b
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return result
}

func eval[T any](b *browser, script string, args ...any) T {
	b.t.Helper()
	for i, arg := range args {
		quoted, err := json.Marshal(arg)
		require.NoError(b.t, err)
		args[i] = quoted
	}
	return run(b, chromedp.Evaluate[T](fmt.Sprintf(script, args...), chromedp.EvalAwaitPromise))
}

// load returns the status of the page to which the steps lead.
func (b *browser) load(steps ...chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, steps...)
	require.NoError(b.t, err)
	return int(response.Status)
}

func (b *browser) open(path string) int {
	b.t.Helper()
	return b.load(chromedp.Navigate(b.site + path))
}

// follow presses Enter on the first link or button that matches and has this text.
func (b *browser) follow(selector, text string) {
	b.t.Helper()
	b.focus(selector, text)
	require.Equal(b.t, 200, b.load(chromedp.KeyEvent(kb.Enter)))
}

func (b *browser) focus(selector, text string) {
	b.t.Helper()
	require.True(b.t, eval[bool](b, `{
		const found = [...document.querySelectorAll(%s)].find(e => e.textContent.includes(%s));
		found?.focus();
		document.activeElement === found }`, selector, text), "nothing to focus at %s with %q", selector, text)
}

// fill types into the fields, given as names and values.
func (b *browser) fill(pairs ...string) {
	b.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		b.focus("[name="+pairs[i]+"]", "")
		eval[bool](b, `document.activeElement.select?.(), true`)
		run(b, chromedp.KeyEvent(pairs[i+1]))
	}
}

// enter fills the fields, and presses Enter in the last.
func (b *browser) enter(pairs ...string) int {
	b.t.Helper()
	b.fill(pairs...)
	return b.load(chromedp.KeyEvent(kb.Enter))
}

// texts are those of each match, with white space evened out.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return eval[[]string](b, `[...document.querySelectorAll(%s)].map(e => e.innerText.replace(/\s+/g, " ").trim())`, selector)
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return strings.Join(b.texts(selector), "\n")
}

func (b *browser) await(selector, text string) {
	b.t.Helper()
	run(b, chromedp.PollFunction[bool](`(selector, text) => document.querySelector(selector)?.innerText.includes(text)`,
		chromedp.WithPollingArgs(selector, text), chromedp.WithPollingInterval(20*time.Millisecond), chromedp.WithPollingTimeout(patience)))
}

func (b *browser) path() string {
	return strings.TrimPrefix(run(b, chromedp.Location()), b.site)
}

func (b *browser) emulate(width, height int64, scheme string) {
	run(b, chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b.t, err)
}

// download returns the file that a link gives.
func (b *browser) download(selector, pattern string) string {
	b.t.Helper()
	dir := b.t.TempDir()
	_, err := chromedp.Call(b.ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir,
	})
	require.NoError(b.t, err)
	b.focus(selector, "")
	run(b, chromedp.KeyEvent(kb.Enter))
	var content []byte
	require.Eventually(b.t, func() bool {
		if found, _ := filepath.Glob(filepath.Join(dir, pattern)); len(found) == 1 {
			content, _ = os.ReadFile(found[0])
		}
		return len(content) > 0
	}, 5*patience, 20*time.Millisecond)
	return string(content)
}
