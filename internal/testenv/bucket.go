package testenv

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// A Bucket is a test's own way to the objects on a [MinIOServer].
type Bucket struct {
	Name string
	url  string
}

// Put stores an object.
func (b Bucket) Put(key, content string) error {
	_, err := b.request(http.MethodPut, &url.URL{Path: "/" + key}, content)
	return err
}

// Get returns an object's content.
func (b Bucket) Get(key string) (string, error) {
	content, err := b.request(http.MethodGet, &url.URL{Path: "/" + key}, "")
	return string(content), err
}

// Names returns those of the first thousand objects directly under a prefix, in order.
func (b Bucket) Names(prefix string) (names []string, _ error) {
	text, err := b.request(http.MethodGet, &url.URL{RawQuery: url.Values{"prefix": {prefix}, "delimiter": {"/"}}.Encode()}, "")
	if err != nil {
		return nil, err
	}
	var listing struct {
		Keys []string `xml:"Contents>Key"`
	}
	err = xml.Unmarshal(text, &listing)
	for _, key := range listing.Keys {
		names = append(names, strings.TrimPrefix(key, prefix))
	}
	return names, err
}

func (b Bucket) request(method string, target *url.URL, body string) ([]byte, error) {
	req, err := http.NewRequest(method, b.url+target.String(), strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	content, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s: %s: %s", method, target, resp.Status, content)
	}
	return content, err
}
