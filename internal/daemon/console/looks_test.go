package console_test

import (
	_ "embed"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of each page in each look")

var looks = []struct {
	name, scheme string
	width        int64
}{{"light", "light", 1280}, {"dark", "dark", 1280}, {"narrow", "light", 360}}

//go:embed testdata/faults.js
var faultsScript string

func (b *browser) faults() []string { return run(b, chromedp.Evaluate[[]string](faultsScript)) }

// inspect checks the page in each look.
func (b *browser) inspect(name string) {
	b.t.Helper()
	backgrounds := map[string]string{}
	for _, look := range looks {
		b.emulate(look.width, 800, look.scheme)
		assert.Empty(b.t, b.faults(), "%s, %s", name, look.name)
		backgrounds[look.scheme] = eval[string](b, `getComputedStyle(document.body).backgroundColor`)
		if *screenshots != "" {
			height := eval[int64](b, `scrollTo(0, 0), document.documentElement.scrollHeight`)
			b.emulate(look.width, min(height, 1600), look.scheme)
			require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), run(b, chromedp.CaptureScreenshot()), 0o600))
		}
	}
	assert.NotEqual(b.t, backgrounds["light"], backgrounds["dark"])
	b.emulate(1280, 800, "light")
}

func TestEveryPageInLightDarkAndNarrow(t *testing.T) {
	d := demoDaemon(t)
	b := newBrowser(t, d.URL)
	b.open("/")
	b.inspect("sign-in")
	b.enter("token", d.Token)
	for name, path := range map[string]string{
		"cluster": "/queues", "leaf": "/queues?queue=reports", "parent": "/queues?queue=homes&search=analysts",
		"try": "/try", "adjusted": "/try?user=maria&group=analysts&priority=9&lifetime=1d",
		"denied":    "/try?user=dana&group=data-eng&queue=etl&tag=experiment",
		"decisions": "/decisions", "policy": "/policy", "rego": "/policy/rego", "status": "/status",
		"source": "/source?file=capacity-scheduler.xml&line=20",
	} {
		require.Equal(t, 200, b.open(path), path)
		b.inspect(name)
	}
	b.open("/decisions?difference=would-deny")
	b.follow("#records a", "")
	b.inspect("record")
	assert.Equal(t, 404, b.open("/queues?queue=reprots"))
	assert.Contains(t, b.text("main"), `did you mean "root.prod.reports"?`)
	b.inspect("problem")

	eval[string](b, `document.querySelector("h1").style.cssText = "color: silver; width: 3000px; position: fixed"`)
	assert.Len(t, b.faults(), 2, "the inspection sees text that is cut off, and poor contrast")
}

func TestTheKeyboardReachesEverything(t *testing.T) {
	b := signedIn(t, demoDaemon(t))
	run(b, chromedp.KeyEvent(kb.Tab))
	assert.Equal(t, "Skip to the content", b.text(":focus"))
	// As one event, since KeyEvent types a character even where the page prevents it.
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
	require.NoError(t, err)
	run(b, chromedp.KeyEvent("etl"))
	run(b, chromedp.Poll[bool](`location.search == "?search=etl"`, chromedp.WithPollingTimeout(patience)))
	b.load(chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.Enter))
	assert.Equal(t, "root.prod.etl", b.text("h1"))

	// The columns of the chart are left out, since the table below it has the same links.
	for _, path := range []string{"/queues?queue=ml", "/try?user=maria", "/decisions?user=kai&verdict=allowed", "/status"} {
		b.open(path)
		stops := eval[int](b, `
			var unreached = new Set([...document.querySelectorAll("a, button, input, select, summary")].filter(e => e.checkVisibility() && !e.closest("svg.columns")));
			addEventListener("focusin", e => getComputedStyle(e.target).outlineStyle != "none" && unreached.delete(e.target));
			unreached.size + document.querySelectorAll("[tabindex='0']").length`)
		for range stops {
			run(b, chromedp.KeyEvent(kb.Tab))
		}
		assert.Empty(t, eval[[]string](b, `[...unreached].map(e => e.outerHTML)`), path)
	}
}
