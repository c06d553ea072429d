package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"
)

const clientSecret = "a-secret-of-the-client"

// A provider is an OpenID Connect provider that insists on PKCE and on the client's secret. Its
// host has another name than the engine's, so that a browser takes it for another site.
type provider struct {
	*httptest.Server
	issuer string

	mu       sync.Mutex
	claims   map[string]any        // Those of whoever signs in next. They outrank the usual ones.
	requests map[string]url.Values // By the code that answered each.
}

var providerKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

func newProvider(t *testing.T) *provider {
	key, mux := must(t, providerKey), http.NewServeMux()
	p := &provider{Server: httptest.NewServer(mux), requests: map[string]url.Values{}}
	t.Cleanup(p.Close)
	p.issuer = strings.Replace(p.URL, "127.0.0.1", "localhost", 1)
	description := &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "only", Algorithm: oidc.RS256}}}
	description.SetIssuer(p.issuer)
	mux.Handle("/", description)
	mux.HandleFunc("/auth", func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		code, asked := rand.Text(), r.URL.Query()
		p.requests[code] = asked
		back := asked.Get("redirect_uri") + "?" + form("code", code, "state", asked.Get("state"))
		w.Header().Set("Callback", back)
		fmt.Fprintf(w, `<!doctype html><link rel="icon" href="data:,"><a href="%s">Continue</a>`, html.EscapeString(back))
	})
	mux.HandleFunc("/token", func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		asked := p.requests[r.FormValue("code")]
		delete(p.requests, r.FormValue("code"))
		if _, secret, _ := r.BasicAuth(); secret != clientSecret || asked.Get("redirect_uri") != r.FormValue("redirect_uri") ||
			asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
			http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
			return
		}
		claims := map[string]any{"iss": p.issuer, "aud": "sluice", "sub": "p1", "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce")}
		maps.Copy(claims, p.claims)
		encoded, _ := json.Marshal(claims)
		fmt.Fprintf(w, `{"access_token": "unused", "token_type": "Bearer", "id_token": %q}`, oidctest.SignIDToken(key, "only", oidc.RS256, string(encoded)))
	})
	return p
}

func (p *provider) vouch(claims map[string]any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claims = claims
}

func member(name string, groups ...string) map[string]any {
	return map[string]any{"preferred_username": name, "groups": groups}
}

// callback begins a sign-in, and returns the URL to which the provider sends the visitor back.
func (v *visitor) callback(headers ...string) *url.URL {
	v.t.Helper()
	there := v.request(http.MethodGet, "/signin/oidc?next=/queues", "", headers...).header.Get("Location")
	return must(v.t, func() (*url.URL, error) {
		return url.Parse(expect(v.t, 200, http.MethodGet, there, "").header.Get("Callback"))
	})
}

const singleSignOn = `
oidc:
	issuer: %s
	client_id: sluice
	client_secret: ` + clientSecret + `
	passwords: %t
	roles:
		admins: admin
		helpdesk: viewer
		lab-team: {role: operator, channels: [%s]}
		imaging-team: {role: operator, channels: imaging}
channels:
	lab-in: {destinations: {out: {log: {}}}}
	imaging: {destinations: {out: {log: {}}}}
	psych: {destinations: {out: {log: {}}}}`

func TestSingleSignOnInTheBrowser(t *testing.T) {
	t.Parallel()
	idp := newProvider(t)
	e := newProject(t, singleSignOn, idp.issuer, false, "lab-*").volume().start()
	b := newBrowser(t)
	b.open(e.url + "/queues")
	equal(t, "fields for a password", evaluate[int](b, `document.querySelectorAll("[type=password]").length`), 0)
	idp.vouch(member("Technician", "staff", "lab-team"))
	b.press("Sign in with single sign-on")
	b.press("Continue")
	equal(t, "where it leads", b.text("h1"), "Queues")
	contains(t, b.text("body"), "sso:technician", "operator of lab-*", "lab-in/out")
	lacks(t, b.text("body"), "psych", "Change password")
	equal(t, "the browser's complaints", b.log.String(), "")
	b.press("Sign out")

	idp.vouch(member("visitor", "staff"))
	b.press("Sign in with single sign-on")
	b.press("Continue")
	contains(t, b.text("#flash"), "is in no group that may use Sluice")

	idp.Close()
	b.press("Sign in with single sign-on")
	contains(t, b.text("#flash"), "Single sign-on did not work")
	e = e.crash()
	b.signIn(e)
	contains(t, b.text("body"), "@local", "psych")
	contains(t, strings.Join(auditLines(e.project, "--action", "sign in"), "\n"),
		"sso:technician: sign in by single sign-on from 127.0.0.1, subject p1, as operator of lab-*: done", "in no group under roles: refused")
}

func TestSingleSignOnRefusesWhatItShould(t *testing.T) {
	t.Parallel()
	idp := newProvider(t)
	e := newProject(t, singleSignOn, idp.issuer, true, "lab-*").volume().start()
	signIn := func(claims map[string]any) (*visitor, webPage) {
		idp.vouch(claims)
		v := newVisitor(t, e.url)
		return v, v.get(v.callback().RequestURI())
	}
	for claim, wrong := range map[string]any{"nonce": "another", "aud": "another", "iss": "https://other.example", "exp": 1000, "sub": "", "groups": "Admins"} {
		claims := member("chief", "admins")
		claims[claim] = wrong
		v, _ := signIn(claims)
		equal(t, "with a wrong "+claim, v.get("/").path, "/signin?next=%2F")
	}
	idp.vouch(member("chief", "admins"))
	v, other := newVisitor(t, e.url), newVisitor(t, e.url)
	back, _ := v.callback(), other.callback()
	contains(t, other.get(back.RequestURI()).text, "not begun in this browser")
	equal(t, "in its own browser", v.get(back.RequestURI()).path, "/queues")
	contains(t, v.get(back.RequestURI()).text, "not begun in this browser")

	e.addConsoleUser("oncall", "admin")
	local := newVisitor(t, e.url)
	local.post("/signin", "name", "oncall", "password", consolePassword)
	namesake, page := signIn(member("oncall", "helpdesk"))
	contains(t, page.text, "sso:oncall viewer")
	equal(t, "the namesake's page of users", namesake.get("/users").status, http.StatusForbidden)

	both, page := signIn(member("both", "helpdesk", "lab-team", "imaging-team"))
	contains(t, page.text, "operator of imaging, lab-*")
	lacks(t, page.text, "psych")
	e.configure(singleSignOn, idp.issuer, false, "psych")
	e.run("reload")
	contains(t, both.get("/").text, "operator of imaging, psych")
	equal(t, "a password's session", local.get("/").path, "/signin?next=%2F")
	contains(t, local.post("/signin", "name", "oncall", "password", consolePassword).text, "Passwords are turned off")
	lacks(t, e.output.String(), clientSecret)

	e.configure(singleSignOn, "http://login.example.org", false, "psych")
	contains(t, e.refused(1, "check"), "use https")
	e.configure(strings.Replace(singleSignOn, "admins: admin", "admin: admins", 1), idp.issuer, false, "psych")
	contains(t, e.refused(1, "check"), "the key is the group")
}

func TestSingleSignOnBehindAProxyComesBackToAnotherNode(t *testing.T) {
	t.Parallel()
	needsStoreInFolder(t)
	const proxied = "admin_behind_proxy: true\nconsole_url: https://sluice.example.org" + singleSignOn
	idp := newProvider(t)
	first, second := newProject(t, proxied, idp.issuer, true, "lab-*").volume(), newProject(t, proxied, idp.issuer, true, "lab-*").volume()
	second.env = append(second.env, "SLUICE_STORE="+first.usePostgres())
	nodes := []*engine{first.start(), second.start()}
	// ask does what the proxy would.
	ask := func(node int, path, cookie string) answer {
		r := must(t, func() (*http.Request, error) { return http.NewRequest(http.MethodGet, nodes[node].url+path, nil) })
		r.Host, r.Header = "sluice.example.org", http.Header{"Cookie": {cookie}, "X-Forwarded-For": {"192.0.2.7"}}
		resp := must(t, func() (*http.Response, error) { return http.DefaultTransport.RoundTrip(r) })
		check(t, resp.Body.Close())
		return answer{status: resp.StatusCode, header: resp.Header}
	}
	lastCookie := func(a answer) string {
		set := a.header.Values("Set-Cookie")
		c := must(t, func() (*http.Cookie, error) { return http.ParseSetCookie(set[len(set)-1]) })
		equal(t, "a cookie is secure", c.Secure && c.HttpOnly, true)
		return c.Name + "=" + c.Value
	}

	contains(t, newVisitor(t, nodes[0].url).request(http.MethodGet, "/signin/oidc", "").header.Get("Location"), "https://sluice.example.org/signin/oidc?")
	idp.vouch(member("chief", "admins"))
	begun := ask(0, "/signin/oidc", "")
	back, isProxied := strings.CutPrefix(expect(t, 200, http.MethodGet, begun.header.Get("Location"), "").header.Get("Callback"), "https://sluice.example.org")
	equal(t, "the callback leads to the proxy", isProxied, true)
	session := lastCookie(ask(1, back, lastCookie(begun)))
	equal(t, "the page of users", ask(0, "/users", session).status, http.StatusOK)
	contains(t, first.run("audit", "--actor", "chief"), "from 192.0.2.7")
}
