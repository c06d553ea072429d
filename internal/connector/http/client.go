package http

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/sluice-engine/sluice/internal/connector/secure"
	"github.com/sluice-engine/sluice/internal/message"
)

const (
	// A dial outlives the attempt that began it, so it needs a limit of its own.
	connectTimeout = time.Minute
	// Firewalls forget idle connections without a word to either side.
	maxIdleTime = 30 * time.Second
	// No more are ever open than attempts were in flight.
	maxIdleConnections = 1024
)

// A client makes single requests of one host. It speaks HTTP/1.1 alone, since
// HTTP/2 in net/http repeats requests in ways that cannot be turned off.
type client struct {
	transport *http.Transport
	peer      string
	proxy     string // empty if there is none
}

func newClient(u, proxy *url.URL, config *tls.Config) *client {
	c := &client{peer: hostPort(u), transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: connectTimeout,
		IdleConnTimeout:     maxIdleTime,
		MaxIdleConnsPerHost: maxIdleConnections,
		DisableCompression:  true,
		WriteBufferSize:     16 << 10, // most requests leave in one write
		Protocols:           new(http.Protocols),
	}}
	c.transport.Protocols.SetHTTP1(true)
	if proxy != nil {
		c.proxy = "the proxy " + hostPort(proxy)
		c.transport.Proxy = http.ProxyURL(proxy)
		c.transport.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, _ *http.Request, r *http.Response) error {
			if r.StatusCode != http.StatusOK {
				return message.Problemf("HTTP %d from %s", r.StatusCode, c.proxy)
			}
			return nil
		}
	}
	return c
}

// do sends req with the given body, at most once. With an error it reports
// whether the receiver may have got the request.
//
// The transport repeats a request that has an Idempotency-Key, on one idle
// connection after another, unless it has a Body and no GetBody. That also ends
// its harmless repeats, when an idle connection proves dead before anything is
// written, so those are made here.
func (c *client) do(ctx context.Context, req *http.Request, body []byte) (_ *http.Response, sent bool, _ error) {
	req.ContentLength = int64(len(body))
	if len(body) == 0 {
		// To the transport, a Body with length 0 is of unknown length. Keep it
		// from chunking, and state the length under a key that it does not drop.
		req.TransferEncoding = []string{"identity"}
		if req.Method != http.MethodGet {
			req.Header["content-length"] = []string{"0"}
		}
	}
	for {
		var e exchange
		e.trace.GotConn, e.trace.WroteHeaders = e.gotConn, e.wroteHeaders
		try := req.WithContext(httptrace.WithClientTrace(ctx, &e.trace))
		try.Body = io.NopCloser(bytes.NewReader(body))
		resp, err := c.transport.RoundTrip(try)
		if err == nil || e.sent() || !e.reused || ctx.Err() != nil {
			return resp, e.sent(), err
		}
	}
}

// An exchange follows one request onto its connection.
type exchange struct {
	trace   httptrace.ClientTrace
	reused  bool
	dropped bool // the connection was closed before the request could use it
	wrote   atomic.Bool
}

// gotConn drops a connection that the peer has closed. The transport notices
// that too, but only when its reading goroutine next runs.
func (e *exchange) gotConn(info httptrace.GotConnInfo) {
	conn := info.Conn
	for secured, ok := conn.(*tls.Conn); ok; secured, ok = conn.(*tls.Conn) {
		conn = secured.NetConn()
	}
	if e.reused = info.Reused; e.reused && isSpent(conn) {
		e.dropped = true
		conn.Close()
	}
}

func (e *exchange) wroteHeaders() { e.wrote.Store(true) }

func (e *exchange) sent() bool { return e.wrote.Load() && !e.dropped }

func (c *client) describe(ctx context.Context, err error) message.Problem {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "proxyconnect" {
		return secure.DescribeAttempt(ctx, op.Err, c.proxy)
	}
	return secure.DescribeAttempt(ctx, err, c.peer)
}

func (c *client) statusProblem(status int) message.Problem {
	if status/100 == 3 {
		return message.Problemf("HTTP %d from %s; redirects are not followed, so correct the URL", status, c.peer)
	}
	return message.Problemf("HTTP %d from %s", status, c.peer)
}
