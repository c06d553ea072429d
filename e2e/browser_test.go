package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sluice-engine/sluice/internal/testenv"
)

// A browser is headless Chromium with one tab.
type browser struct {
	t   testing.TB
	ctx context.Context
	log transcript // what its console has complained of
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Program(t, "chromium", "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		// Each of these costs a process or a frame for every page that is opened.
		chromedp.Flag("disable-features", "Translate,BackForwardCache,RenderDocument,SpareRendererForSitePerProcess,PaintHolding"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	})
	bounded, cancel := context.WithTimeout(context.Background(), 3*patience)
	t.Cleanup(cancel)
	allocator, release := chromedp.NewExecAllocator(bounded, options...)
	t.Cleanup(release)
	ctx, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)

	b, messages := &browser{t: t, ctx: ctx}, chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Type == chromedp.ConsoleError || m.Type == chromedp.ConsoleException {
				fmt.Fprintln(&b.log, m)
			}
		}
	}()
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

// press clicks the first link or button whose text begins with label, and waits for the next page.
func (b *browser) press(label string) {
	b.t.Helper()
	find := fmt.Sprintf(`[...document.querySelectorAll("a, button")].find(e => e.textContent.trim().startsWith(%s))`, quoted(label))
	if !evaluate[bool](b, find+" !== undefined") {
		b.t.Fatalf("there is no %q to press in:\n%s", label, b.text("body"))
	}
	_, err := chromedp.RunResponse(b.ctx, chromedp.Click(chromedp.JSPath(find)))
	check(b.t, err)
}

func (b *browser) write(selector, keys string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), keys))
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	return must(b.t, func() (T, error) { return chromedp.Run(b.ctx, chromedp.Evaluate[T](expression)) })
}

// quoted returns s as a string of JavaScript.
func quoted(s string) string {
	text, _ := json.Marshal(s) // a string cannot fail
	return string(text)
}

// text returns what the first match of a selector shows, or "".
func (b *browser) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, fmt.Sprintf(`document.querySelector(%s)?.innerText ?? ""`, quoted(selector)))
}

// awaitText waits, without reloading, until an element shows text.
func (b *browser) awaitText(selector, text string) {
	b.t.Helper()
	eventually(b.t, fmt.Sprintf("%s shows %q", selector, text), func() bool { return strings.Contains(b.text(selector), text) })
}

var signInLink = regexp.MustCompile(`http\S+/signin/link\?code=(\w+)`)

// signIn follows the link that sluice console prints.
func (b *browser) signIn(e *engine) {
	b.t.Helper()
	b.open(signInLink.FindString(e.run("console")))
	b.press("Open the console")
}

// A visitor uses the console over plain HTTP, as a browser without JavaScript would.
type visitor struct {
	t      testing.TB
	base   string
	client *http.Client
}

func newVisitor(t testing.TB, base string) *visitor {
	jar := must(t, func() (*cookiejar.Jar, error) { return cookiejar.New(nil) })
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &visitor{t, base, &http.Client{Jar: jar, Timeout: patience, CheckRedirect: stay}}
}

// visit returns a visitor who has followed the sign-in link in text.
func visit(t testing.TB, text string) *visitor {
	t.Helper()
	link := signInLink.FindStringSubmatch(text)
	base, _, _ := strings.Cut(link[0], "/signin")
	v := newVisitor(t, base)
	v.post("/signin/link", "code", link[1])
	return v
}

func form(pairs ...string) string {
	values := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		values.Set(pair[0], pair[1])
	}
	return values.Encode()
}

// request follows no redirect. Headers are written as "Name: value".
func (v *visitor) request(method, path, body string, headers ...string) answer {
	v.t.Helper()
	req := must(v.t, func() (*http.Request, error) { return http.NewRequest(method, v.base+path, strings.NewReader(body)) })
	for _, h := range append([]string{"Content-Type: application/x-www-form-urlencoded"}, headers...) {
		name, value, _ := strings.Cut(h, ": ")
		req.Header.Set(name, value)
	}
	resp, err := v.client.Do(req)
	check(v.t, err)
	defer resp.Body.Close()
	return answer{resp.StatusCode, resp.Header, string(must(v.t, func() ([]byte, error) { return io.ReadAll(resp.Body) }))}
}

// A webPage is where a visitor has come to.
type webPage struct {
	answer
	t          testing.TB
	path, text string
}

var (
	tags   = regexp.MustCompile(`<[^>]*>`)
	spaces = regexp.MustCompile(`\s+`)
)

func (v *visitor) follow(path string, a answer) webPage {
	v.t.Helper()
	for a.status == http.StatusSeeOther {
		path = a.header.Get("Location")
		a = v.request(http.MethodGet, path, "")
	}
	return webPage{a, v.t, path, html.UnescapeString(spaces.ReplaceAllString(tags.ReplaceAllString(a.body, " "), " "))}
}

func (v *visitor) get(path string) webPage {
	v.t.Helper()
	return v.follow(path, v.request(http.MethodGet, path, ""))
}

func (v *visitor) post(path string, pairs ...string) webPage {
	v.t.Helper()
	return v.follow(path, v.request(http.MethodPost, path, form(pairs...)))
}

// target returns where the first link or form with a label leads.
func (p webPage) target(label string) string {
	p.t.Helper()
	before, _, found := strings.Cut(strings.ReplaceAll(p.body, "</button>", "</a>"), ">"+html.EscapeString(label)+"</a>")
	targets := regexp.MustCompile(`(?:href|action)="(/[^"]*)"`).FindAllStringSubmatch(before, -1)
	if !found || targets == nil {
		p.t.Fatalf("%s has no %q:\n%s", p.path, label, p.text)
	}
	return html.UnescapeString(targets[len(targets)-1][1])
}
