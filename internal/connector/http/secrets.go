package http

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/setting"
)

const (
	// Shorter values, such as the 2 of "X-Version: 2", turn up in any text by chance.
	minSecretLength = 6
	excerptLength   = 200
)

// secrets are the values from the settings that a receiver might quote back.
type secrets []string

func (s *DestinationSettings) secrets(u, proxy *url.URL) (list secrets) {
	list = list.withQuery(outline(s.URL)).withHeader(s.authorization(u)).withUser(u.User)
	for _, template := range s.Headers {
		list = list.withHeader(outline(template))
	}
	if proxy != nil {
		list = list.withUser(proxy.User)
	}
	if s.Auth != nil && s.Auth.Basic != nil {
		list = list.with(string(s.Auth.Basic.Password))
	}
	if s.Auth != nil && s.Auth.OAuth2 != nil {
		o := s.Auth.OAuth2
		list = list.with(string(o.ClientSecret), url.QueryEscape(string(o.ClientSecret))).withQuery(string(o.TokenURL))
	}
	return list
}

// with returns a longer list, and leaves the old one as it is.
func (list secrets) with(values ...string) secrets {
	list = slices.Clone(list)
	for _, value := range values {
		for part := range strings.SplitSeq(value, gap) {
			if part = strings.TrimSpace(part); len(part) >= minSecretLength {
				list = append(list, part)
			}
		}
	}
	// Longest first, so that a secret within another leaves no rest of it.
	slices.SortFunc(list, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return list
}

// withHeader adds a header's value, and what follows a scheme such as Bearer.
func (list secrets) withHeader(value string) secrets {
	_, afterScheme, _ := strings.Cut(value, " ")
	return list.with(value, afterScheme)
}

func (list secrets) withUser(user *url.Userinfo) secrets {
	if user == nil {
		return list
	}
	b := basicOf(user)
	return list.with(string(b.Password)).withHeader(basicHeader(b))
}

func (list secrets) withQuery(rawURL string) secrets {
	_, query, _ := strings.Cut(rawURL, "?")
	for value := range strings.SplitSeq(query, "&") {
		if _, afterKey, ok := strings.Cut(value, "="); ok {
			value = afterKey
		}
		decoded, _ := url.QueryUnescape(value)
		list = list.with(value, decoded)
	}
	return list
}

func (list secrets) mask(text string) string {
	for _, secret := range list {
		text = strings.ReplaceAll(text, secret, setting.Secret(secret).String())
	}
	return text
}

// excerpt returns the beginning of text, on one line.
func excerpt(text string) string {
	var line []rune
	for word := range strings.FieldsSeq(text) {
		for _, r := range " " + word {
			if len(line) > excerptLength {
				return string(line[1:]) + "…"
			}
			line = append(line, r)
		}
	}
	return strings.TrimSpace(string(line))
}
