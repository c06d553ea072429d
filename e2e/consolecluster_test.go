package e2e

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"

	"github.com/sluice-engine/sluice/internal/message"
)

func TestAMailedAlertLeadsThroughAProxyToTheConsoleOfACluster(t *testing.T) {
	t.Parallel()
	needsStoreInFolder(t)
	var serving atomic.Pointer[engine]
	proxy := httptest.NewUnstartedServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		node, _ := url.Parse(serving.Load().url) // The engine has listened there.
		r.SetURL(node)
		r.SetXForwarded()
		r.Out.Host = r.In.Host
	}})
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0) // Chromium hangs up on each certificate before it accepts it.
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	smtp, lab := freeAddress(t), newPeer(t, "http", "422,ok")
	mailbox := serveAlertMail(t, smtp)
	node := func() *project {
		return newProject(t, `
admin_behind_proxy: true
console_url: %s
alerts:
	email: {smtp: %q, from: sluice@example.org, to: oncall@example.org}
channels:
	adt: {destinations: {lab: {http: {url: %q}, queue: {mode: in_order}}}}`, proxy.URL, smtp, lab.URL()).volume()
	}
	one, other := node(), node()
	other.env = append(other.env, "SLUICE_STORE="+one.usePostgres())
	first, second := one.start(), other.start()
	first.addConsoleUser("oncall", "operator")
	id := first.send("adt", admission(1, ""), admission(2, "7002"))

	var mailed string
	eventually(t, "a mail links to the delivery", func() bool {
		mailed = regexp.MustCompile(`https://\S+/deliveries/\d+`).FindString(mailbox.String())
		return mailed != ""
	})
	equal(t, "the link", mailed, proxy.URL+"/deliveries/1")

	b := newBrowser(t)
	_, err := chromedp.Call(b.ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
	check(t, err)
	serving.Store(first)
	b.open(mailed)
	b.signInAs("oncall")
	equal(t, "where the link leads", b.text("h1"), "Delivery 1")

	serving.Store(second)
	b.press("Edit")
	b.fill("textarea", admission(1, "7001"))
	first.stdin = consolePassword + "\n"
	first.run("user", "password", "oncall") // This ends the session.
	b.press("Save, retry and start the queue")
	equal(t, "after a new password on another node", b.text("h1"), "Sign in")

	second.stop()
	serving.Store(first)
	b.signInAs("oncall")
	equal(t, "the correction, though its node has gone", b.typed(), admission(1, "7001"))
	lacks(t, b.text("main"), "no longer kept")
	second = other.start()
	serving.Store(second)
	b.press("Save, retry and start the queue")
	contains(t, b.text("#flash"), "is corrected, and queue adt/lab is started")
	equal(t, "a copy is left in the tab", evaluate[bool](b, `Object.values(sessionStorage).some(v => v.includes("PID"))`), false)
	first.await(id, message.Delivered)
	equal(t, "what the lab got", lab.bodies(), []string{admission(1, ""), admission(1, "7001"), admission(2, "7002")})

	b.press("Sign out")
	b.open(signInLink.FindString(first.run("console")))
	b.press("Open the console")
	equal(t, "where one node's link leads on another", evaluate[string](b, `location.href`), proxy.URL+"/")

	code := signInLink.FindStringSubmatch(second.run("console"))[1]
	session := must(t, func() (*http.Cookie, error) {
		return http.ParseSetCookie(newVisitor(t, first.url).request(http.MethodPost, "/signin/link", form("code", code), "X-Forwarded-For: 192.0.2.7").header.Get("Set-Cookie"))
	})
	ask := func(e *engine, method, path string) int {
		name := regexp.MustCompile(`\d+$`)
		return newVisitor(t, e.url).request(method, path, "", "Cookie: "+name.ReplaceAllString(session.Name, name.FindString(e.url))+"="+session.Value).status
	}
	equal(t, "a session on another node", ask(second, http.MethodGet, "/"), http.StatusOK)
	ask(second, http.MethodPost, "/signout")
	equal(t, "after signing out there", ask(first, http.MethodGet, "/"), http.StatusSeeOther)
}
