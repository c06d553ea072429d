package secure

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"syscall"

	"github.com/sluice-engine/sluice/internal/message"
)

// Describe puts an error from listening on, dialing or talking to peer into
// plain words. The peer is a HOST:PORT from the settings, or a phrase such as
// "the sender". Like failures get the same Cause, which holds no URL, no
// ephemeral port and nothing that the peer sent. An error that is already a
// Problem is kept.
func Describe(err error, peer string) message.Problem {
	if u, ok := errors.AsType[*url.Error](err); ok {
		err = u.Err // the wrapper quotes the whole URL
	}
	if _, ok := errors.AsType[message.Problem](err); ok {
		return message.ProblemOf(err)
	}
	if p, ok := describeTLS(err, peer); ok {
		return p
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		if dns.IsNotFound {
			return message.Problemf("the host of %s is not known to DNS; check its spelling", peer)
		}
		return message.Problemf("the DNS lookup for %s failed", peer).With(dns.Err)
	}

	var op string
	if e, ok := errors.AsType[*net.OpError](err); ok {
		op = e.Op
	}
	errno, isErrno := errors.AsType[syscall.Errno](err)
	timeout := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) || errno.Timeout()
	switch {
	case op == "listen" && errno == syscall.EADDRINUSE:
		return message.Problemf("cannot listen on %s: the port is in use; stop the program that has it, or choose another", peer)
	case op == "listen" && isErrno:
		return message.Problemf("cannot listen on %s: %v", peer, errno)
	case errno == syscall.ECONNREFUSED:
		return message.Problemf("connection refused by %s", peer)
	case errno == syscall.ECONNRESET, errno == syscall.EPIPE, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		// Which of these shows is a matter of timing, so they share a cause.
		return message.Problemf("connection closed by %s", peer)
	case timeout && op == "dial":
		return message.Problemf("timed out connecting to %s", peer)
	case timeout:
		return message.Problemf("timed out waiting for %s", peer)
	case isErrno:
		return message.Problemf("connection to %s failed: %v", peer, errno)
	}
	return message.Problemf("connection to %s failed", peer).With(err.Error())
}

// DescribeAttempt is [Describe] for an attempt that ctx may have cut off.
func DescribeAttempt(ctx context.Context, err error, peer string) message.Problem {
	if ctx.Err() != nil {
		return message.Problemf("gave up on %s: %v", peer, context.Cause(ctx))
	}
	return Describe(err, peer)
}

func describeTLS(err error, peer string) (message.Problem, bool) {
	if e, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return message.Problemf("the TLS certificate of %s %s", peer, certificateFault(e.Err)).With(e.Err.Error()), true
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return message.Problemf("%s does not speak TLS; check the port and the tls setting", peer), true
	}
	// crypto/tls marks the peer's alerts in no other way. Their texts are its own.
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Op == "remote error" {
		return message.Problemf("%s refused the TLS connection (%v)", peer, e.Err), true
	}
	return message.Problem{}, false
}

func certificateFault(err error) string {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "is from an unknown authority; name that authority's certificate under tls"
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "is for another name; check the host, or set tls.server_name"
	}
	if e, ok := errors.AsType[x509.CertificateInvalidError](err); ok && e.Reason == x509.Expired {
		return "has expired or is not valid yet"
	}
	return "is not valid"
}
