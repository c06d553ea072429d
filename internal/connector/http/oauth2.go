package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/sluice-engine/sluice/internal/connector/secure"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/setting"
)

// OAuth2 configures the client credentials grant.
type OAuth2 struct {
	TokenURL     setting.Secret    `key:"token_url" required:"true" doc:"The URL that issues tokens."`
	ClientID     setting.Secret    `key:"client_id" required:"true" doc:"The client's id."`
	ClientSecret setting.Secret    `key:"client_secret" required:"true" doc:"The client's secret."`
	Scopes       []string          `key:"scopes" doc:"The scopes to ask for."`
	TLS          *secure.ClientTLS `key:"tls" doc:"The TLS settings for token_url; by default, the destination's."`
}

// Check implements [setting.Checker].
func (o *OAuth2) Check() error {
	if _, err := o.url(); err != nil {
		return setting.Errorf("token_url", "%v", err)
	}
	return nil
}

func (o *OAuth2) url() (*url.URL, error) { return parseURL(string(o.TokenURL), "http", "https") }

// tokens keeps the current access token. The library's own cache would fetch
// under the first attempt's context for ever, and cannot drop a token.
type tokens struct {
	config   clientcredentials.Config
	client   *client
	current  atomic.Pointer[oauth2.Token]
	fetching chan struct{} // a lock that a context can give up on
}

func newTokens(s *DestinationSettings, receiver, proxy *url.URL) (*tokens, error) {
	o := s.Auth.OAuth2
	issuer, err := o.url()
	if err != nil {
		return nil, err
	}
	config, err := cmp.Or(o.TLS, s.TLS).Config()
	if err != nil {
		return nil, err
	}
	if config != nil && o.TLS == nil && issuer.Hostname() != receiver.Hostname() {
		config.ServerName = "" // that is the receiver's name
	}
	return &tokens{
		config: clientcredentials.Config{
			TokenURL:     string(o.TokenURL),
			ClientID:     string(o.ClientID),
			ClientSecret: string(o.ClientSecret),
			Scopes:       o.Scopes,
		},
		client:   newClient(issuer, proxy, config),
		fetching: make(chan struct{}, 1),
	}, nil
}

// get returns a token that has not expired. Attempts that need one at the same
// time share one fetch. The error is a Problem.
func (t *tokens) get(ctx context.Context) (*oauth2.Token, error) {
	if token := t.current.Load(); token.Valid() {
		return token, nil
	}
	select {
	case t.fetching <- struct{}{}:
		defer func() { <-t.fetching }()
	case <-ctx.Done():
		return nil, t.describe(ctx, ctx.Err())
	}
	if token := t.current.Load(); token.Valid() {
		return token, nil
	}
	token, err := t.config.Token(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{
		Transport:     t.client.transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}))
	if err != nil {
		return nil, t.describe(ctx, err)
	}
	t.current.Store(token)
	return token, nil
}

// drop forgets a token that was turned down, unless it has been replaced already.
func (t *tokens) drop(token *oauth2.Token) { t.current.CompareAndSwap(token, nil) }

func (t *tokens) describe(ctx context.Context, err error) error {
	var p message.Problem
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Only the fields meant for people: the rest of the body may hold anything.
		p = t.client.statusProblem(refusal.Response.StatusCode).With(refusal.ErrorCode + " " + refusal.ErrorDescription)
	} else if _, ok := errors.AsType[*url.Error](err); ok || ctx.Err() != nil {
		p = t.client.describe(ctx, err)
	} else {
		p = message.Problemf("the reply from %s holds no token; check token_url", t.client.peer)
	}
	return fmt.Errorf("cannot get an OAuth2 token: %w", p)
}
