package http

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/oauth2"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/payload"
	"github.com/sluice-engine/sluice/internal/setting"
)

// maxReply is how much of a reply is kept, unless it is to a query.
const maxReply = int64(setting.MB)

type destination struct {
	client        *client
	target        target
	method        string
	host          string                      // the Host header, if it is not the URL's
	header        http.Header                 // the headers that never change
	templates     map[string]payload.Template // those that take values from the message
	tokens        *tokens                     // nil without oauth2
	secrets       secrets
	maxQueryReply setting.Size
}

// NewDestination implements [connector.DestinationSettings].
func (s *DestinationSettings) NewDestination(env connector.Env) (connector.Destination, error) {
	t, err := newTarget(s.URL)
	if err != nil {
		return nil, err
	}
	proxy, err := s.proxy()
	if err != nil {
		return nil, err
	}
	config, err := s.TLS.Config()
	if err != nil {
		return nil, err
	}
	d := &destination{
		client:        newClient(t.sample, proxy, config),
		target:        t,
		method:        s.Method,
		header:        http.Header{"User-Agent": {"Sluice"}},
		templates:     map[string]payload.Template{},
		secrets:       s.secrets(t.sample, proxy),
		maxQueryReply: env.MaxMessageSize,
	}
	for name, template := range s.Headers {
		switch name = http.CanonicalHeaderKey(name); {
		case name == "Host":
			d.host = outline(template)
		case len(template.Paths()) == 0:
			d.header[name] = []string{outline(template)}
		default:
			d.templates[name] = template
		}
	}
	if authorization := s.authorization(t.sample); authorization != "" {
		d.header.Set("Authorization", authorization)
	}
	if s.Auth != nil && s.Auth.OAuth2 != nil {
		if d.tokens, err = newTokens(s, t.sample, proxy); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *destination) Close() error {
	d.client.transport.CloseIdleConnections()
	if d.tokens != nil {
		d.tokens.client.transport.CloseIdleConnections()
	}
	return nil
}

func (d *destination) Send(ctx context.Context, req connector.Request) message.Report {
	head, body, err := d.compose(req)
	if err != nil {
		return message.Report{Outcome: message.Refusal, Problem: message.ProblemOf(err)}
	}
	var token *oauth2.Token
	if d.tokens != nil {
		if token, err = d.tokens.get(ctx); err != nil {
			return d.conceal(message.Report{Outcome: message.SendError, Problem: message.ProblemOf(err)}, nil)
		}
		head.Header.Set("Authorization", "Bearer "+token.AccessToken)
	}

	resp, sent, err := d.client.do(ctx, head, body)
	if err != nil {
		return d.conceal(message.Report{Outcome: message.SendError, Problem: d.client.describe(ctx, err), Unanswered: sent}, token)
	}
	defer resp.Body.Close()
	if token != nil && resp.StatusCode == http.StatusUnauthorized {
		d.tokens.drop(token)
	}
	return d.conceal(d.judge(ctx, resp, req.Query), token)
}

// compose returns the head and the body of a delivery's request.
func (d *destination) compose(req connector.Request) (*http.Request, []byte, error) {
	u, err := d.target.fill(req.Values)
	if err != nil {
		return nil, nil, fmt.Errorf("url: %w", err)
	}
	header := http.Header{keyHeader: {req.Key}}
	body := req.Payload.Bytes
	if d.method == http.MethodGet {
		body = nil
	} else if req.Payload.ContentType != "" {
		contentType, _ := escapeInHeader("", req.Payload.ContentType)
		header["Content-Type"] = []string{contentType}
	}
	maps.Copy(header, d.header)
	for name, template := range d.templates {
		value, err := template.Fill(req.Values, escapeInHeader)
		if err != nil {
			return nil, nil, fmt.Errorf("header %s: %w", name, err)
		}
		header[name] = []string{value}
	}
	return &http.Request{Method: d.method, URL: u, Host: d.host, Header: header}, body, nil
}

// judge reads a reply and says what the attempt came to.
func (d *destination) judge(ctx context.Context, resp *http.Response, query bool) message.Report {
	limit := maxReply
	if query {
		limit = int64(d.maxQueryReply) + 1
	}
	// After a 101 the body is the bare connection, which no context interrupts;
	// its length is 0, so it is not read.
	body, err := readAtMost(resp.Body, resp.ContentLength, limit)
	if query && int64(len(body)) == limit {
		return message.Report{Outcome: message.Refusal, Problem: message.Problemf("the reply to the query is larger than max_message_size (%s)", d.maxQueryReply)}
	}
	if err != nil {
		problem := d.client.describe(ctx, err)
		problem.Cause = fmt.Sprintf("the HTTP %d reply broke off: %s", resp.StatusCode, problem.Cause)
		return message.Report{Outcome: message.SendError, Problem: problem, Unanswered: true}
	}
	report := message.Report{Outcome: d.outcome(resp.StatusCode), Reply: &message.Reply{
		Status:  strconv.Itoa(resp.StatusCode),
		Payload: payload.Detect("", resp.Header.Get("Content-Type"), "", body),
	}}
	if report.Outcome != message.Success {
		report.Reply.RetryAfter = retryAfter(resp.Header, time.Now())
		report.Problem = d.client.statusProblem(resp.StatusCode).With(payload.Text(report.Reply.Payload))
	}
	return report
}

func (d *destination) outcome(status int) message.Outcome {
	if status == http.StatusProxyAuthRequired && d.client.proxy != "" {
		return message.SendError // the receiver has not seen the message
	}
	return Outcome(status)
}

// Outcome returns the outcome that a receiver's status has by default.
func Outcome(status int) message.Outcome {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed,
		http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return message.SendError
	}
	switch status / 100 {
	case 2:
		return message.Success
	case 4:
		return message.Refusal
	}
	return message.SendError
}

// conceal masks the secrets that a receiver quoted in a failure, and then
// shortens its Detail. A successful reply is data, and stays as it came.
func (d *destination) conceal(report message.Report, token *oauth2.Token) message.Report {
	if report.Outcome == message.Success {
		return report
	}
	secrets := d.secrets
	if token != nil {
		secrets = secrets.with(token.AccessToken)
	}
	report.Problem.Detail = excerpt(secrets.mask(report.Problem.Detail))
	if report.Reply != nil {
		report.Reply.Payload.Bytes = []byte(secrets.mask(string(report.Reply.Payload.Bytes)))
	}
	return report
}

// retryAfter returns the wait that a reply asks for, or zero.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	// Out of range, this gives the largest number; for what is no number, 0.
	if seconds, _ := strconv.ParseUint(value, 10, 32); seconds > 0 {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if theirs, err := http.ParseTime(header.Get("Date")); err == nil {
		now = theirs // the receiver's clock may differ from ours
	}
	return max(until.Sub(now), 0)
}
