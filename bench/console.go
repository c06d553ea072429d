package main

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
)

var (
	errNoConsole = errors.New("this binary serves no console")
	errNotFound  = errors.New("not found")

	navigation = regexp.MustCompile(`(?s)<nav id="menu".*?</nav>`)
	hyperlink  = regexp.MustCompile(`<a href="(/[^"]*)"`)
)

// consolePages signs in, and returns a look at each page in the navigation, and at one delivery.
func (e *engine) consolePages(ctx context.Context, deliveryID string) ([]*look, error) {
	browser, err := e.signIn(ctx)
	if err != nil {
		return nil, err
	}
	home, err := get(ctx, browser, e.admin+"/")
	if err != nil {
		return nil, err
	}
	page := func(name, path string) *look {
		return &look{name: "page `" + name + "`", take: func(ctx context.Context) error {
			_, err := get(ctx, browser, e.admin+path)
			return err
		}}
	}
	var pages []*look
	for _, link := range hyperlink.FindAllStringSubmatch(navigation.FindString(home), -1) {
		path := html.UnescapeString(link[1])
		pages = append(pages, page(path, path))
	}
	if len(pages) == 0 {
		return nil, errors.New("the console's first page has no navigation")
	}
	return append(pages, page("/deliveries/ID", "/deliveries/"+deliveryID)), nil
}

// signIn uses the link from sluice console as a person does. Its client follows no
// redirect, so that the sign-in page cannot be timed in place of another.
func (e *engine) signIn(ctx context.Context) (*http.Client, error) {
	out, err := e.sluice(ctx, "console")
	if err != nil {
		return nil, err
	}
	link, err := url.Parse(strings.TrimSpace(string(out)))
	if err != nil {
		return nil, err
	}
	jar, _ := cookiejar.New(nil) // it cannot fail
	browser := &http.Client{Jar: jar, Timeout: startTime, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if _, err := get(ctx, browser, e.admin+link.RequestURI()); errors.Is(err, errNotFound) {
		return nil, errNoConsole
	} else if err != nil {
		return nil, err
	}
	answer, err := browser.PostForm(e.admin+link.Path, link.Query())
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	if len(answer.Cookies()) == 0 {
		return nil, fmt.Errorf("signing in gave %s and no session", answer.Status)
	}
	return browser, nil
}

// get returns the whole of a page that answers 200.
func get(ctx context.Context, client *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	answer, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	switch answer.StatusCode {
	case http.StatusOK:
		return string(body), err
	case http.StatusNotFound:
		return "", fmt.Errorf("%s: %w", request.URL.Path, errNotFound)
	default:
		return "", fmt.Errorf("%s answered %s", request.URL.Path, answer.Status)
	}
}
