package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/auth"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ui/console"
)

// consoleRequests has a well-formed request for each route, with the least role
// that may make it. An empty role needs no session.
var consoleRequests = map[string]struct {
	least auth.Role
	path  string // by default, the pattern's
}{
	"GET /static/{file}": {"", "/static/base.css"}, "GET /signin": {}, "GET /signin/link": {}, "POST /signin": {}, "POST /signin/link": {},
	"GET /signin/oidc": {}, "GET /signin/oidc/callback": {},

	"GET /{$}": {auth.Viewer, "/"}, "GET /channels/{name}": {auth.Viewer, "/channels/adt"}, "GET /errors": {least: auth.Viewer},
	"GET /deliveries": {least: auth.Viewer}, "POST /deliveries": {auth.Viewer, "/deliveries?state=failed"},
	"GET /deliveries/{id}": {auth.Viewer, "/deliveries/1"}, "GET /deliveries/{id}/standing": {auth.Viewer, "/deliveries/1/standing"},
	"GET /deliveries/{id}/journey": {auth.Viewer, "/deliveries/1/journey"}, "GET /volumes": {auth.Viewer, "/volumes?channel=adt"},
	"GET /queues": {least: auth.Viewer}, "GET /queues/{name...}": {auth.Viewer, "/queues/adt%2Flab"},
	"GET /policies": {least: auth.Viewer}, "GET /policies/{channel}/{destination}": {auth.Viewer, "/policies/adt/lab"},
	"GET /overrides": {least: auth.Viewer}, "GET /alerts": {least: auth.Viewer}, "GET /nodes": {least: auth.Viewer}, "POST /signout": {least: auth.Viewer},
	"GET /password": {least: auth.Viewer}, "POST /password": {least: auth.Viewer},

	"POST /channels/{name}/stop": {auth.Operator, "/channels/spare/stop"}, "POST /channels/{name}/start": {auth.Operator, "/channels/spare/start"},
	"GET /repairs/new": {auth.Operator, "/repairs/new?verb=cancel&state=failed"}, "POST /repairs": {auth.Operator, "/repairs?verb=retry&channel=spare"},
	"GET /repairs/{id}": {auth.Operator, "/repairs/none"}, "POST /repairs/{id}/stop": {auth.Operator, "/repairs/none/stop"},
	"GET /deliveries/{id}/payload": {auth.Operator, "/deliveries/1/payload"}, "GET /deliveries/{id}/edit": {auth.Operator, "/deliveries/1/edit"},
	"POST /deliveries/{id}/edit": {auth.Operator, "/deliveries/1/edit"}, "POST /deliveries/{id}/upload": {auth.Operator, "/deliveries/1/upload"},
	"GET /workbench": {auth.Operator, "/workbench?delivery=1"}, "POST /workbench": {auth.Operator, "/workbench?delivery=1"},
	"POST /queues/stop": {auth.Operator, "/queues/stop?name=DEFAULT"}, "POST /queues/start": {auth.Operator, "/queues/start?name=DEFAULT"},
	"POST /queues/set": {auth.Operator, "/queues/set?name=DEFAULT&priority=5"}, "POST /queues/reset": {auth.Operator, "/queues/reset?name=DEFAULT"},
	"POST /overrides/set":   {auth.Operator, "/overrides/set?type=Interface.MaxAttempts&key=adt/lab&value=3"},
	"POST /overrides/unset": {auth.Operator, "/overrides/unset?type=Interface.MaxAttempts&key=adt/lab"},
	"POST /alerts/test":     {least: auth.Operator},

	"GET /audit": {least: auth.Admin}, "POST /audit": {auth.Admin, "/audit?actor=other"}, "GET /users/{name}/remove": {auth.Admin, "/users/viewer/remove"},
	"GET /users": {least: auth.Admin}, "POST /users": {auth.Admin, "/users?user=other&role=viewer"},
	"GET /users/{name}": {auth.Admin, "/users/viewer"}, "POST /users/{name}/role": {auth.Admin, "/users/viewer/role?role=admin"},
	"POST /users/{name}/password": {auth.Admin, "/users/viewer/password"}, "POST /users/{name}/remove": {auth.Admin, "/users/operator/remove"},
	"POST /tokens": {auth.Admin, "/tokens?token=probe&role=viewer"}, "GET /tokens/{name}": {auth.Admin, "/tokens/kept"},
	"POST /tokens/{name}/revoke": {auth.Admin, "/tokens/kept/revoke"},
}

func TestConsoleRoutesWithEachRoleAndWithNone(t *testing.T) {
	t.Parallel()
	const private = "PRIVATE7001"
	lab := newPeer(t, "http", "422") // whose body, {"status": 422}, is quoted in the error
	e := newProject(t, `
channels:
	adt:
		index: {patient: PID-3.1}
		destinations:
			lab: {http: {url: %q}, queue: {mode: in_order}, transform: 'msg.set("MSH-5", "LAB")'}
	spare: {destinations: {out: {log: {}}}}`, lab.URL()).volume().start()
	e.await(e.send("adt", admission(1, private)), message.Failed)
	e.run("token", "create", "kept", "--role", "viewer")

	patterns := console.Routes() // signing out is the last
	equal(t, "the routes", slices.Sorted(maps.Keys(consoleRequests)), slices.Sorted(slices.Values(patterns)))
	for _, role := range append([]auth.Role{""}, auth.Roles()...) {
		v, actor := newVisitor(t, e.url), auth.Actor{Name: string(role), Role: role}
		if role != "" {
			e.addConsoleUser(actor.Name, string(role))
			equal(t, "where signing in leads", v.post("/signin", "name", actor.Name, "password", consolePassword).path, "/")
		}
		var seen strings.Builder
		for _, pattern := range patterns {
			method, path, _ := strings.Cut(pattern, " ")
			r, what := consoleRequests[pattern], fmt.Sprintf("%s as %q", pattern, role)
			if r.path != "" {
				path = r.path
			}
			if method == http.MethodPost {
				equal(t, what+" from another site", v.request(method, path, "", "Sec-Fetch-Site: same-site").status, http.StatusForbidden)
			}
			a := v.request(method, path, "")
			contains(t, a.header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
			equal(t, what+": headers", []string{a.header.Get("Cache-Control"), a.header.Get("X-Content-Type-Options"), a.header.Get("Referrer-Policy")},
				[]string{"no-store", "nosniff", "no-referrer"})
			toSignIn := strings.HasPrefix(a.header.Get("Location"), "/signin") && pattern != "POST /signout"
			switch {
			case r.least == "" && method == http.MethodPost: // with no password or code
				equal(t, what, []int{a.status, len(a.header.Values("Set-Cookie"))}, []int{http.StatusForbidden, 0})
			case strings.Contains(pattern, "/oidc"): // It is not set up here.
				equal(t, what, a.status, http.StatusNotFound)
			case r.least == "":
				equal(t, what, a.status, http.StatusOK)
			case role == "":
				equal(t, what+" leads to signing in", strings.HasPrefix(a.header.Get("Location"), "/signin"), true)
			case !actor.May(r.least):
				equal(t, what, a.status, http.StatusForbidden)
			case toSignIn || a.status == http.StatusForbidden || a.status >= 500 || method == http.MethodGet && a.status != http.StatusOK && !strings.Contains(path, "none"):
				t.Errorf("%s: %d\n%s", what, a.status, v.follow(path, a).text)
			}
			if method == http.MethodGet && a.status == http.StatusOK && role == auth.Viewer && r.least != "" {
				offered := strings.NewReplacer(`method="post" action="/signout"`, "", `method="post" action="/deliveries"`, "", `method="post" action="/password"`, "").Replace(a.body)
				lacks(t, offered, `method="post"`, "/repairs", "/payload", "/edit", "/users")
			}
			seen.WriteString(a.body)
		}
		for _, text := range []string{private, "SAMPLE", "&#34;status&#34;"} {
			equal(t, fmt.Sprintf("%q sees %s", role, text), strings.Contains(seen.String(), text), actor.May(auth.Operator))
		}
		equal(t, "after signing out", v.get("/errors").path, "/signin?next=%2Ferrors")

		if role == auth.Viewer {
			v.post("/signin", "name", actor.Name, "password", consolePassword)
			equal(t, "a viewer's search", []int{v.post("/deliveries", "search", private).status, v.post("/deliveries", "key", "patient", "value", private).status},
				[]int{http.StatusForbidden, http.StatusForbidden})
		}
	}
}

func TestConsoleSignIn(t *testing.T) {
	t.Parallel()
	const channels = "channels: {adt: {destinations: {out: {log: {}}}}}"
	e := newProject(t, channels).volume().start()
	link := signInLink.FindStringSubmatch(e.run("console"))
	expect(t, http.StatusOK, http.MethodGet, link[0], "") // a preview of the link

	v := newVisitor(t, e.url)
	cookie := v.request(http.MethodPost, "/signin/link", form("code", link[1])).header.Get("Set-Cookie")
	contains(t, cookie, "; HttpOnly", "; SameSite=Lax")
	lacks(t, cookie, "Secure")
	contains(t, v.get("/").text, "Nothing needs attention")
	contains(t, newVisitor(t, e.url).post("/signin/link", "code", link[1]).text, "This link has been used")
	equal(t, "an update without a session", newVisitor(t, e.url).request(http.MethodGet, "/", "", "HX-Request: true").status, http.StatusUnauthorized)

	v.post("/users", "user", "oncall", "role", "operator", "password", consolePassword)
	contains(t, v.post("/signin", "name", "oncall", "password", "not the password").text, "The name or the password is wrong")
	for next, want := range map[string]string{
		"/errors?queue=a%2Fb": "/errors?queue=a%2Fb", "https://example.org/": "/", "//example.org": "/", `/\example.org`: "/", "/\t/example.org": "/", "errors": "/",
	} {
		equal(t, "where "+next+" leads", v.request(http.MethodPost, "/signin", form("name", "oncall", "password", consolePassword, "next", next)).header.Get("Location"), want)
	}

	proxied := newProject(t, "admin_behind_proxy: true\nconsole_url: https://sluice.example.org/\n"+channels).volume().start()
	proxied.addConsoleUser("oncall", "operator")
	a := newVisitor(t, proxied.url).request(http.MethodPost, "/signin", form("name", "oncall", "password", consolePassword), "X-Forwarded-For: 192.0.2.1, 192.0.2.7")
	contains(t, a.header.Get("Set-Cookie"), "__Host-", "; Secure")
	contains(t, proxied.run("audit"), "by password from 192.0.2.7")
}

func TestAUserChangesTheirOwnPassword(t *testing.T) {
	t.Parallel()
	const chosen = "other words altogether"
	e := newProject(t, "channels: {adt: {destinations: {out: {log: {}}}}}").volume().start()
	e.addConsoleUser("helpdesk", "viewer")
	here, elsewhere := newVisitor(t, e.url), newVisitor(t, e.url)
	elsewhere.post("/signin", "name", "helpdesk", "password", consolePassword)
	path := here.post("/signin", "name", "helpdesk", "password", consolePassword).target("Change password")
	change := func(current, password, again string) string {
		return here.post(path, "current", current, "password", password, "again", again).text
	}

	contains(t, change("not the password", chosen, chosen), "The current password is wrong")
	contains(t, change(consolePassword, chosen, chosen+"!"), "The two new passwords differ")
	contains(t, change(consolePassword, "short", "short"), "characters")
	equal(t, "another session, before the change", elsewhere.get("/").path, "/")

	contains(t, change(consolePassword, chosen, chosen), "Your password is changed", "Overview")
	equal(t, "another session, after the change", elsewhere.get("/").path, "/signin?next=%2F")
	contains(t, elsewhere.post("/signin", "name", "helpdesk", "password", consolePassword).text, "The name or the password is wrong")
	contains(t, elsewhere.post("/signin", "name", "helpdesk", "password", chosen).text, "helpdesk viewer")
	contains(t, spaces.ReplaceAllString(e.run("audit"), " "), "helpdesk viewer user password helpdesk")

	linked := visit(t, e.run("console"))
	lacks(t, linked.get("/").text, "Change password")
	contains(t, linked.post(path, "current", consolePassword, "password", chosen, "again", chosen).text, "has no password")
}
