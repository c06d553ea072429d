package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// pressTwice sends a form as a double click does if nothing in the page holds the second click
// back: the browser drops the answer to the first request, and shows that to the second.
func (b *browser) pressTwice(button string) {
	b.t.Helper()
	credentials := "include"
	if button == "#signin" { // The session must be lost with the first answer.
		credentials = "omit"
	}
	b.do(chromedp.Poll[chromedp.Void](fmt.Sprintf(`(form => fetch(form.action, {
		method: "POST", body: new URLSearchParams(new FormData(form)), redirect: "manual", credentials: %s,
	}).then(() => true))(document.querySelector(%s).form)`, quoted(credentials), quoted(button))))
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.CSS(button)))
	check(b.t, err)
}

func TestAccountsInTheBrowser(t *testing.T) {
	t.Parallel()
	e := newProject(t, "channels: {adt: {destinations: {out: {log: {}}}}}").volume().start()
	b := newBrowser(t)
	values := func(selector string) string {
		return evaluate[string](b, fmt.Sprintf(`[...document.querySelectorAll(%s)].map(e => e.value).join()`, quoted(selector)))
	}
	b.open(signInLink.FindString(e.run("console")))
	b.pressTwice("#signin")
	equal(t, "after a double click on a link", b.text("h1"), "Overview")

	b.press("Users")
	b.write("[name=token]", "robot")
	b.pressTwice("#create")
	expect(t, http.StatusOK, http.MethodGet, e.url+"/metrics", "", "Authorization: Bearer "+b.text("#token"))

	b.press("Done")
	b.write("[name=token]", "robot")
	equal(t, "which of two clicks the page holds back", evaluate[string](b, `held = [];
		addEventListener("submit", e => { held.push(e.defaultPrevented); e.preventDefault() });
		document.querySelector("#create").click(); document.querySelector("#create").click(); held.join()`), "false,true")

	b.open(e.url + "/users")
	b.write("[name=token]", "robot")
	b.do(chromedp.SetValue(chromedp.CSS("#tokens [name=role]"), "admin"), chromedp.SetValue(chromedp.CSS("#tokens [name=channels]"), "adt"))
	b.press("Create token")
	contains(t, b.text("#flash"), "already a token named robot")
	equal(t, "the two forms", values("[name=role], [name=channels]"), "viewer,*,admin,adt")

	b.write("[name=user]", "oncall")
	b.write("[name=password]", consolePassword)
	b.pressTwice("#add")
	contains(t, b.text("#flash"), "User oncall is added, as viewer")

	guesser := newVisitor(t, e.url)
	eventually(t, "the name is throttled", func() bool {
		return strings.Contains(guesser.post("/signin", "name", "oncall", "password", "not the password").text, "Too many sign-ins")
	})
	b.press("Change…")
	b.write("[name=password]", "other words altogether")
	b.press("Set password")
	equal(t, "after a reset", guesser.post("/signin", "name", "oncall", "password", "other words altogether").path, "/")

	b.press("Change…")
	b.press("Remove…")
	equal(t, "the question", b.text("h1"), "Remove user oncall?")
	contains(t, e.run("user", "list"), "oncall")
	b.pressTwice("#remove")
	contains(t, b.text("#flash"), "User oncall is removed")
	equal(t, "links used, and tokens made", len(regexp.MustCompile(`done .*(sign in +by link|token create)`).FindAllString(e.run("audit"), -1)), 2)
}
