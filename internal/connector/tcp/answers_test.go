package tcp

import (
	"errors"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector"
	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/connector/wire"
	"github.com/sluice-engine/sluice/internal/message"
)

var lines = Frames{End: "0A"}

// answerTo sends text to a source whose frames are lines, and returns the report.
func answerTo(t *testing.T, address, text string) message.Report {
	d := ct.Open(t, &DestinationSettings{Address: address, Frames: lines}, connector.Env{})
	return d.Send(t.Context(), ct.Request(1, message.Payload{Bytes: []byte(text)}))
}

func wantAnswer(t *testing.T, r message.Report, want string) {
	t.Helper()
	if r.Reply == nil || string(r.Reply.Payload.Bytes) != want {
		t.Errorf("got %+v, want the answer %q", r, want)
	}
}

func TestAWordForNoAnswerIsNotSentAsOne(t *testing.T) {
	t.Parallel()
	for _, word := range []string{"none", "never", "off", "false"} {
		in, address := listen(t, SourceSettings{Frames: Frames{End: "0A", HangUp: true}, Ack: word})
		ct.WantReport(t, answerTo(t, address, "a"), message.SendError, "no answer came")
		wantStored(t, in, "a")
	}
}

func TestTLSInBothDirections(t *testing.T) {
	t.Parallel()
	certs := ct.NewCerts(t)
	in, address := listen(t, SourceSettings{Listener: wire.Listener{TLS: certs.MutualServer()}, Frames: lines, Ack: "OK"})
	for outcome, settings := range map[message.Outcome]*DestinationSettings{
		message.Success:   {Address: address, Frames: lines, TLS: certs.MutualClient()},
		message.SendError: {Address: address, Frames: lines, TLS: certs.Client()},
	} {
		r := ct.Open(t, settings, connector.Env{}).Send(t.Context(), ct.Request(1, message.Payload{Bytes: []byte(outcome)}))
		ct.WantReport(t, r, outcome, "")
	}
	wantStored(t, in, string(message.Success))
}

func TestNakAnswersWhatIsTooLargeOrRejected(t *testing.T) {
	t.Parallel()
	in, settings := ct.NewInlet(), &SourceSettings{Listener: wire.Listener{Listen: "127.0.0.1:0"}, Frames: lines, Ack: "OK", Nak: "NO"}
	env := in.Env()
	env.MaxMessageSize = setting.KB
	source, err := settings.NewSource(env)
	ct.Must(t, err)
	ct.Start(t, source, in)
	address := strings.TrimPrefix(in.AwaitReady(t, 1), "tcp://")

	wantAnswer(t, answerTo(t, address, strings.Repeat("x", 2000)), "NO")
	wantAnswer(t, answerTo(t, address, "good"), "OK")
	in.Reject("not wanted")
	wantAnswer(t, answerTo(t, address, "rejected"), "NO")
	wantStored(t, in, "good", "rejected")
}

func TestAFailingStoreGetsNoAnswer(t *testing.T) {
	t.Parallel()
	in, address := listen(t, SourceSettings{Frames: lines, Ack: "OK", Nak: "NO"})
	in.Fail(errors.New("the disk is full"))
	ct.WantReport(t, answerTo(t, address, "one"), message.SendError, "closed")
}

func TestReplyFromRelaysTheAnswerOrSaysNak(t *testing.T) {
	t.Parallel()
	in, address := listen(t, SourceSettings{Frames: lines, Ack: "OK", Nak: "NO", Answering: connector.Answering{ReplyFrom: "lab"}})
	wantAnswer(t, answerTo(t, address, "echo"), "echo")
	in.Answer(message.Answer{}, connector.ErrNoReply)
	wantAnswer(t, answerTo(t, address, "unanswered"), "NO")
}

func TestACutFrameIsNoMessageInAnyFraming(t *testing.T) {
	t.Parallel()
	for text, frames := range map[string]Frames{
		"\x02one\x03\x02tw":               {Start: "02", End: "03"},
		"\x02on\x02one\x03":               {Start: "02", End: "03"},
		"one\x1c\rtwo\x1c":                {End: "1C0D"},
		"\x00\x03one\x00\x03tw":           {LengthPrefix: 2},
		"\x00\x00\x00\x03one\x00\x00\x00": {LengthPrefix: 4},
	} {
		in, address := listen(t, SourceSettings{Frames: frames})
		write(t, address, text).Close()
		in.AwaitNotices(t, 1)
		in.AwaitMessages(t, 1)
		wantStored(t, in, "one")
	}
}
