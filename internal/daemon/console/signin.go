package console

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"
)

const maxSignInBytes = 64 << 10

type signInView struct {
	// Next is the page that was asked for.
	Next   string
	Failed bool
}

func signInPage(v *visit) error {
	return v.show("sign-in", "Sign in", signInView{Next: localPath(v.r.URL.Query().Get("next"))})
}

func (c *console) signIn(v *visit) error {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxSignInBytes)
	if err := v.r.ParseForm(); err != nil {
		return refuse(http.StatusBadRequest, "The form can't be read: %v", err)
	}
	next := localPath(v.r.PostForm.Get("next"))
	secret := strings.TrimPrefix(strings.TrimSpace(v.r.PostForm.Get("token")), "Bearer ")
	if c.sessions.start(v.w, v.r, secret) {
		return v.redirect(cmp.Or(next, "/"))
	}
	v.code = http.StatusForbidden
	return v.show("sign-in", "Sign in", signInView{Next: next, Failed: true})
}

func (c *console) signOut(v *visit) error {
	c.sessions.end(v.w, v.r)
	return v.redirect("/sign-in")
}

var ownPage = regexp.MustCompile(`^(/[\w%:-][\w%:.-]*)+(\?[ -~]*)?$`)

// localPath returns "" for what could lead a browser to another site.
func localPath(target string) string {
	if !ownPage.MatchString(target) {
		return ""
	}
	return target
}
