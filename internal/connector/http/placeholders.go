package http

import (
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/sluice-engine/sluice/internal/connector"
)

// Placeholders implements [connector.Templated].
func (s *DestinationSettings) Placeholders() []connector.Placeholder {
	return append(connector.Placeholders(s.URL.Paths(), "url"), connector.HeaderPlaceholders(s.Headers)...)
}

// Locate implements [connector.Templated]. It leaves out the URL's user and query, which are secrets.
func (s *DestinationSettings) Locate(req connector.Request) (string, error) {
	t, err := newTarget(s.URL)
	if err != nil {
		return "", err
	}
	u, err := t.fill(req.Values)
	if err != nil {
		return "", fmt.Errorf("url: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		if _, err := s.Headers[name].Fill(req.Values, nil); err != nil {
			return "", fmt.Errorf("header %s: %w", name, err)
		}
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String(), nil
}
