package e2e

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestSigningOutWorksOnAFullDisk(t *testing.T) {
	t.Parallel()
	needsStoreInFolder(t)
	e := newProject(t, "channels: {adt: {destinations: {out: {log: {}}}}}").volume().start()
	b := newBrowser(t)
	b.signIn(e)
	code := signInLink.FindStringSubmatch(e.run("console"))[1]
	cookie, _, _ := strings.Cut(newVisitor(t, e.url).request(http.MethodPost, "/signin/link", form("code", code)).header.Get("Set-Cookie"), ";")
	withCopy := func(method, path string) int {
		return newVisitor(t, e.url).request(method, path, "", "Cookie: "+cookie).status
	}
	equal(t, "a copy of a cookie", withCopy(http.MethodGet, "/"), http.StatusOK)

	e.limitFiles(0)
	b.press("Sign out")
	b.open(e.url + "/queues")
	equal(t, "the page afterwards", b.text("h1"), "Sign in")
	withCopy(http.MethodPost, "/signout")
	equal(t, "the copy after signing out", withCopy(http.MethodGet, "/"), http.StatusSeeOther)
	e.limitFiles(unix.RLIM_INFINITY)
}
