package console_test

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/yarn-authzd/authzd/internal/testing/daemontest"
	"github.com/yarn-authzd/authzd/internal/testing/policytest"
	"github.com/yarn-authzd/authzd/internal/testing/testenv"
)

// Every name that belongs outside root.ads has "secret" in it.
const twoTenants = `version: 1
admins: {users: [yarn]}
rules:
  - {queues: [root.ads, root.secret-hr], deny: {users: [mallory]}}
queues:
  secret-hr: {submit: {users: [ann, secret-boss]}}
  ads:
    submit: {users: [ann], groups: [idle]}
    queues: {web: {}, batch: {}}
  ads-secret: {submit: everyone}
placement:
  rules: [{users: [ann], queue: secret-hr}]
`

func TestALimitedAuditorSeesNothingElsewhere(t *testing.T) {
	d := daemontest.Start(t, t.TempDir(), "--policy", policytest.Folder(t, map[string]string{"authzd.yaml": twoTenants}))
	decide := func(request string) string {
		return daemontest.JSON[map[string]any](t, d.Want(200, "POST /v1/decisions", request))["id"].(string)
	}
	const move = `{"action":"move","user":"ann","queue":%q,"application":{"owner":"ann","queue":%q,"submitted_at":"2026-01-05T09:00:00Z"}}`
	inside := decide(`{"user":"ann","queue":"web"}`)
	decide(`{"user":"mallory","queue":"web"}`)
	var hidden []string
	for _, request := range []string{
		`{"user":"ann"}`, `{"user":"secret-boss","queue":"ads-secret"}`, `{"user":"secret-boss","action":"admin"}`,
		fmt.Sprintf(move, "web", "root.secret-hr"), fmt.Sprintf(move, "secret-hr", "root.ads.web"),
	} {
		hidden = append(hidden, decide(request))
	}
	token := daemontest.JSON[map[string]any](t, d.Want(201, "POST /v1/tokens", `{"name":"ads","roles":["auditor"],"queues":["root.ads"]}`))["secret"].(string)
	d.Want(400, "POST /v1/tokens", `{"name":"more","roles":["auditor","admin"],"queues":["root.ads"]}`)
	as := []string{"Cookie", signIn(t, d, token), "Authorization", "Bearer " + token}

	// Every link on every page must open, and show nothing from elsewhere.
	pending := []string{
		"/queues", "/queues?search=a", "/queues?search=boss", "/decisions", "/decisions?queue=hr", "/decisions?kind=reload", "/person?user=ann", "/review?format=json",
		"/export?format=ocsf", "/v1/audit/records", "/v1/audit/records/" + inside, "/v1/audit/export?format=csv", "/v1/audit/export?queue=root",
	}
	seen, link := map[string]bool{}, regexp.MustCompile(`href="(/[^"#]+)`)
	for ; len(pending) > 0; pending = pending[1:] {
		if path := pending[0]; !seen[path] && !strings.HasPrefix(path, "/assets") && strings.Count(path, "&") < 2 {
			seen[path] = true
			body := d.Want(200, "GET "+path, "", as...).Body
			require.NotContains(t, body, "secret", path)
			for _, match := range link.FindAllStringSubmatch(body, -1) {
				pending = append(pending, html.UnescapeString(match[1]))
			}
		}
	}
	assert.Greater(t, len(seen), 25)
	assert.Contains(t, d.Want(200, "GET /v1/audit/export", "", as...).Body, inside)

	for _, id := range hidden {
		d.Want(404, "GET /decisions/"+id, "", as...)
		d.Want(404, "GET /v1/audit/records/"+id, "", as...)
	}
	for _, path := range []string{"/queues?queue=root", "/queues?queue=secret-hr", "/queues?queue=secret-h", "/review?queue=ads-secret"} {
		assert.NotContains(t, d.Want(404, "GET "+path, "", as...).Body, "secret")
	}
	revision := daemontest.JSON[map[string]any](t, d.Want(200, "GET /v1/status", ""))["revision"].(string)
	for _, path := range []string{
		"/try?user=ann", "/policy", "/policy/rego", "/policy/data.json", "/source", "/status",
		"/v1/status", "/metrics", "/v1/audit/checkpoint", "/v1/audit/revisions/" + revision, "/v1/tokens",
	} {
		d.Want(403, "GET "+path, "", as...)
	}
	assert.Contains(t, d.Want(200, "GET /v1/audit/records?kind=export", "").Body, `"token":"ads","message":"exported /review?format=json"`)
	assert.Contains(t, d.Want(200, "GET /metrics", "").Body, `authzd_refusals_total{code="explicitly_denied"} 1`)
}

func TestAnExpiredTokenEndsItsSignIn(t *testing.T) {
	testenv.Slow(t)
	d, _ := start(t)
	create := func(status int, expires time.Time) daemontest.Answer {
		return d.Want(status, "POST /v1/tokens", fmt.Sprintf(`{"name":"brief","roles":["monitor"],"expires":%q}`, expires.Format(time.RFC3339Nano)))
	}
	create(400, time.Now().Add(-time.Second))
	expires := time.Now().Add(5 * time.Second)
	secret := daemontest.JSON[map[string]any](t, create(201, expires))["secret"].(string)
	cookie := signIn(t, d, secret)
	time.Sleep(time.Until(expires))
	d.Want(303, "GET /status", "", "Cookie", cookie)
	assert.Contains(t, d.Want(401, "GET /v1/status", "", "Authorization", "Bearer "+secret).Body, "expired")
}

func TestEachCountOpensAListOfItsSize(t *testing.T) {
	d, _ := start(t)
	const event = `{"id":%q,"kind":"shadow","time":"2026-01-05T09:00:30Z","request":{"user":"eve","groups":[%q],"queue":%q},"host":%s}`
	d.Want(200, "POST /v1/host-events", `{"events":[`+strings.Join([]string{
		fmt.Sprintf(event, "ran", "none", "etl", `{"allowed":true}`), fmt.Sprintf(event, "refused", "eng", "etl", `{"allowed":false}`),
		fmt.Sprintf(event, "twice", "eng", "etl", `{"allowed":true,"priority":9,"lifetime_seconds":5}`),
	}, ",")+`]}`)
	d.Want(200, "POST /v1/decisions/batch", `{"requests":[{"user":"eve","queue":"etl"},{"user":"eve","queue":"prod"},{"user":"eve","queue":"nowhere"},
		{"user":"ann","groups":["eng"]},{"user":"ann","groups":["eng"],"priority":9}]}`)
	cookie := signIn(t, d, d.Token)
	page := func(path string) string { return d.Want(200, "GET "+path, "", "Cookie", cookie).Body }
	counted := regexp.MustCompile(`<a href="(/decisions\?[^"]+)"[^>]*><span>.*?</span> <b>(\d+)</b>`)
	for path, want := range map[string]int{"/decisions": 7, "/decisions?until=2026-01-05+09:00:31": 4, "/policy": 4} {
		links := counted.FindAllStringSubmatch(page(path), -1)
		assert.Len(t, links, want, path)
		for _, link := range links {
			assert.Equal(t, link[2], fmt.Sprint(strings.Count(page(html.UnescapeString(link[1])), `<tr><td><a href="/decisions/`)), link[1])
		}
	}
	assert.Regexp(t, `,refused,shadow,allowed,.*,denied,denied,would-allow,`, page("/export?format=csv&verdict=denied"))
	revision := daemontest.JSON[map[string]any](t, d.Want(200, "GET /v1/status", ""))["revision"].(string)
	assert.Contains(t, page("/source?revision="+revision[:12]), "submit: everyone")
	assert.Contains(t, page("/decisions?queue=prdo"), "did you mean")
}

func TestATrialIsDecidedAgainAndKeepsItsFacts(t *testing.T) {
	d, rewrite := start(t)
	const facts = `{"user":"ann","usage":{"applications":{"root.prod/urgent":2}},"application":{"type":"SPARK","node_label":"gpu","image":"a/b:1",
		"unmanaged":true,"resources":{"memory_mb":2048},"attributes":{"a=b":"c, d"}}}`
	id := daemontest.JSON[map[string]any](t, d.Want(200, "POST /v1/decisions", facts))["id"].(string)
	b := signedIn(t, d)
	b.open("/decisions/" + id)
	b.follow("#again", "")
	assert.Equal(t, []string{"SPARK", "gpu", "a/b:1", "true", "memory_mb=2048", `"a%3Db=c, d"`, "root.prod/urgent=2"},
		eval[[]string](b, `["application-type", "node-label", "image", "unmanaged", "resource", "attribute", "usage"].map(name => document.forms.request.elements[name].value)`))

	b.open("/try")
	b.enter("user", "ann", "queue", "etl")
	assert.Equal(t, "Denied", b.text(".outcome h2"))
	rewrite(strings.Replace(cluster, "submit: {groups: [eng]}", "submit: everyone", 1))
	d.Want(200, "POST /v1/reload", "")
	b.focus("#request button", "Decide")
	b.load(chromedp.KeyEvent(kb.Enter))
	assert.Equal(t, "Allowed", b.text(".outcome h2"))

	b.fill("action", "kill")
	assert.Equal(t, 400, b.enter("owner", "bob"))
	assert.Contains(t, b.text("[role=alert]"), "kill needs “Its queue”")
	eval[bool](b, `setTimeout(() => history.back()), true`)
	require.Eventually(t, func() bool {
		action, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.querySelector(".outcome") ? document.forms.request.elements.action.value : ""`))
		return err == nil && action == "submit"
	}, patience/4, 50*time.Millisecond, "after Back, the form shows the request that the answer is for")
}

func TestTheReviewAndAPerson(t *testing.T) {
	d, _ := start(t)
	d.Want(200, "POST /v1/decisions", `{"user":"ann","groups":["eng"],"queue":"etl","application":{"id":"application_1_0001"}}`)
	b := signedIn(t, d)
	b.follow("nav a", "Review")
	assert.Contains(t, b.texts("#unused tbody tr"), "group ops administer root authzd.yaml:3")
	assert.NotContains(t, b.text("#unused"), "group eng")
	assert.Contains(t, b.text("#notes"), "The audit log reaches back to")
	b.inspect("review")
	assert.Contains(t, b.download("#html", "*.html"), "<h1>Access review</h1>")

	b.follow("nav a", "People")
	b.enter("user", "ann")
	assert.Contains(t, b.text("#may"), "submit in root.prod.etl")
	assert.Contains(t, b.text("#records"), "application_1_0001")
	b.inspect("person")
}

func TestAShutOutUserADeepTreeAndASearchOffline(t *testing.T) {
	settings := []string{
		"root.queues=etl,level", "root.acl_submit_applications= ", "root.acl_administer_queue= ", "yarn.cluster.max-application-priority=5",
		"root.etl.acl_submit_applications=ann,bob", "root.etl.acl_application_max_priority=[user=ann max_priority=3]",
	}
	for depth := 1; depth < 25; depth++ {
		settings = append(settings, "root"+strings.Repeat(".level", depth)+".queues=level")
	}
	d := daemontest.Start(t, t.TempDir(), "--policy", policytest.Folder(t, map[string]string{"capacity-scheduler.xml": policytest.XML(settings...)}))
	b := signedIn(t, d)
	b.open("/queues?queue=etl")
	assert.Equal(t, []string{"user ann"}, b.texts("#submit .chip"))
	assert.Contains(t, b.text("#submit .refused"), "bob")
	assert.Less(t, eval[float64](b, `Math.max(...[...document.querySelectorAll("#tree a")].map(a => a.offsetHeight))`), 40.0, "each name is on one line")

	// As a browser does when the network is gone.
	eval[bool](b, `XMLHttpRequest.prototype.send = function () { this.dispatchEvent(new ProgressEvent("error")) }, true`)
	b.fill("search", "e")
	b.await("#found", "The search failed")
}
