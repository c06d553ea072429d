package config

import (
	"errors"
	"net/url"
	"strings"
)

// A consoleURL is a scheme and a host, with no slash after them.
type consoleURL string

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *consoleURL) UnmarshalText(text []byte) error {
	root := strings.TrimSuffix(string(text), "/")
	u, err := url.Parse(root)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || root != u.Scheme+"://"+u.Host {
		return errors.New("write a scheme and a host with no path, such as https://sluice.example.org")
	}
	*c = consoleURL(root)
	return nil
}
