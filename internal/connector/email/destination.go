package email

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/mail"
	"net/textproto"
	"os"
	"slices"
	"strconv"
	"strings"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/connector/secure"
	"github.com/sluice-engine/sluice/internal/message"
)

// A destination makes a connection for each mail, since alerts are rare. It
// leads the SMTP dialogue itself because go-mail's client sends to nobody when
// one recipient is refused, and heeds a context only while it dials.
type destination struct {
	settings *DestinationSettings
	env      connector.Env
	host     string
	from     *mail.Address
	to       []*mail.Address
	tls      *tls.Config
}

// A step is a part of the dialogue, named as what a server would refuse.
type step string

const (
	greeting   step = "the connection"
	login      step = "the login"
	sender     step = "the sender"
	recipients step = "every recipient"
	data       step = "to take mail"
	content    step = "the mail"
)

func (d *destination) Send(ctx context.Context, req connector.Request) message.Report {
	text, err := d.compose(req)
	if err != nil {
		return message.Report{Outcome: message.Refusal, Problem: message.Problemf("the mail cannot be composed").With(err.Error())}
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", d.settings.SMTP)
	if err != nil {
		return d.failure(ctx, greeting, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	if at, err := d.converse(conn, text); err != nil {
		return d.failure(ctx, at, err)
	}
	return message.Report{Outcome: message.Success}
}

func (d *destination) Close() error { return nil }

func (d *destination) compose(req connector.Request) ([]byte, error) {
	subject, body, _ := strings.Cut(string(req.Payload.Bytes), "\n")
	m := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	m.FromMailAddress(d.from)
	m.ToMailAddress(d.to...)
	m.Subject(strings.TrimSpace(subject))
	m.SetMessageIDWithValue(req.Key + d.from.Address[strings.LastIndex(d.from.Address, "@"):])
	m.SetGenHeader("Auto-Submitted", "auto-generated") // holds back out-of-office replies
	m.SetBodyString(gomail.TypeTextPlain, body)
	var text bytes.Buffer
	_, err := m.WriteTo(&text)
	return text.Bytes(), err
}

// converse hands the server a mail. With an error it returns the step that failed.
func (d *destination) converse(conn net.Conn, text []byte) (step, error) {
	client, err := d.greet(conn)
	if err != nil {
		return greeting, err
	}
	if err := d.logIn(client); err != nil {
		return login, err
	}
	if err := client.Mail(envelope(d.from)); err != nil {
		return sender, err
	}
	missed, err := d.nameRecipients(client)
	if err != nil {
		return recipients, err
	}
	w, err := client.Data()
	if err == nil {
		_, err = w.Write(text)
	}
	if err != nil {
		return data, err
	}
	if err := w.Close(); err != nil {
		return content, err
	}
	for _, problem := range missed {
		d.env.Notice(message.Notice{Peer: d.settings.SMTP, Problem: problem})
	}
	_ = client.Quit() // the server has the mail already
	return "", nil
}

func (d *destination) greet(conn net.Conn) (*smtp.Client, error) {
	encryption := d.settings.encryption()
	if encryption == implicitTLS {
		conn = tls.Client(conn, d.tls)
	}
	client, err := smtp.NewClient(conn, d.host)
	if err != nil {
		return nil, err
	}
	hostname, _ := os.Hostname()
	if err := client.Hello(cmp.Or(hostname, "localhost")); err != nil {
		return nil, err
	}
	if encryption != startTLS {
		return client, nil
	}
	if offered, _ := client.Extension("STARTTLS"); !offered {
		return nil, message.Problemf("%s does not offer STARTTLS; check the port, or set encryption to none to send mail in the clear", d.settings.SMTP)
	}
	return client, client.StartTLS(d.tls)
}

func (d *destination) logIn(client *smtp.Client) error {
	username, password := d.settings.Username, string(d.settings.Password)
	if username == "" {
		return nil
	}
	const inTheClear = true // Check allows that on loopback alone
	_, offer := client.Extension("AUTH")
	switch mechanisms := strings.Fields(strings.ToUpper(offer)); {
	case slices.Contains(mechanisms, "PLAIN"):
		return client.Auth(smtp.PlainAuth("", username, password, d.host, inTheClear))
	case slices.Contains(mechanisms, "LOGIN"):
		return client.Auth(smtp.LoginAuth(username, password, d.host, inTheClear))
	}
	return message.Problemf("%s offers neither AUTH PLAIN nor AUTH LOGIN; check the port and encryption, or remove username", d.settings.SMTP)
}

// nameRecipients returns a problem for each recipient that the server refuses.
// If it refuses all, the error is the refusal most likely to pass.
func (d *destination) nameRecipients(client *smtp.Client) (missed []message.Problem, _ error) {
	var mildest *textproto.Error
	for _, to := range d.to {
		err := client.Rcpt(envelope(to))
		if refusal, ok := errors.AsType[*textproto.Error](err); ok {
			missed = append(missed, message.
				Problemf("SMTP %d from %s, which refused the recipient %s; the others got the mail", refusal.Code, d.settings.SMTP, to.Address).
				With(refusal.Msg))
			if mildest == nil || !isPermanent(refusal.Code) {
				mildest = refusal
			}
		} else if err != nil {
			return nil, err
		}
	}
	if len(missed) == len(d.to) {
		return nil, mildest
	}
	return missed, nil
}

// envelope returns an address in angle brackets, without its owner's name.
func envelope(a *mail.Address) string { return (&mail.Address{Address: a.Address}).String() }

// isPermanent leaves out 530 to 539, with which a server asks for a login or for TLS.
func isPermanent(code int) bool { return code >= 500 && code/10 != 53 }

func (d *destination) failure(ctx context.Context, at step, err error) message.Report {
	refusal, answered := errors.AsType[*textproto.Error](err)
	if !answered {
		problem := secure.DescribeAttempt(ctx, err, d.settings.SMTP)
		return message.Report{Outcome: message.SendError, Problem: problem, Unanswered: at == content}
	}

	report := message.Report{
		Outcome: message.SendError,
		Problem: message.Problemf("SMTP %d from %s, which refused %s", refusal.Code, d.settings.SMTP, at),
	}
	if at == login {
		return report // without the server's words, which may quote the credentials
	}
	report.Problem.Detail = refusal.Msg
	if at == greeting {
		return report
	}
	report.Reply = &message.Reply{
		Status:  strconv.Itoa(refusal.Code),
		Payload: message.Payload{Bytes: []byte(refusal.Msg), Format: message.Text, ContentType: "text/plain"},
	}
	if isPermanent(refusal.Code) {
		report.Outcome = message.Refusal
	}
	return report
}
