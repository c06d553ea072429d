package mllp

import (
	"errors"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice-engine/sluice/internal/connector"
	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/message"
)

// asking returns sample n with the given MSH-15.
func asking(n int, acceptAck string) string {
	return strings.Replace(sample(n), "|2.5\r", "|2.5|||"+acceptAck+"\r", 1)
}

func oversized(message string) string { return message + "OBX|" + strings.Repeat("x", 1<<20) }

func TestFramesArriveInAnyPieces(t *testing.T) {
	l := listen(t, SourceSettings{})
	p := l.dial()
	p.write(strings.Split(frame(sample(1)), "")...)
	p.write("\r\njunk" + frame(sample(2)) + frame(sample(3)) + "\x00\x1c\r" + "\x0b" + sample(4) + "\x1c")
	p.wantAck("AA|1")
	p.wantAck("AA|2")
	p.wantAck("AA|3")
	p.write("\r")
	p.wantAck("AA|4")
	l.wantStored(sample(1), sample(2), sample(3), sample(4))
	if notices := l.Notices(); len(notices) > 0 {
		t.Errorf("got the notices %v", notices)
	}
}

func TestMessageIsStoredAsItCame(t *testing.T) {
	l := listen(t, SourceSettings{Charset: "latin2"})
	raw := "\xef\xbb\xbf\nMSH|^~\\&|\xb3|||||||7\nPID|1\r\n\n"
	p := l.dial()
	p.write(frame(raw), frame(raw))
	p.wantAck("AA|7")
	p.wantAck("AA|7")
	want := connector.Incoming{
		Payload: message.Payload{Bytes: []byte(raw), Format: message.HL7, ContentType: "x-application/hl7-v2+er7", Charset: "latin2"},
		Meta:    message.Meta{"source": "mllp", "peer": p.LocalAddr().String()},
	}
	// The same MSH-10 twice is no proof of a duplicate.
	if diff := cmp.Diff([]connector.Incoming{want, want}, l.Messages()); diff != "" {
		t.Error(diff)
	}
}

// pipeTo connects to a source by a pipe, on which one read gets one write and
// nothing is buffered.
func pipeTo(t *testing.T, s *source, in *ct.Inlet) *peer {
	near, far := net.Pipe()
	done := ct.Go(func() bool { s.converse(t.Context(), in, far); return true })
	t.Cleanup(func() { ct.Await(t, "the session to end", done) })
	return newPeer(t, near)
}

func TestAckIsOneWriteInTheSendersDelimiters(t *testing.T) {
	in := ct.NewInlet()
	p := pipeTo(t, newSource(t, SourceSettings{}, in), in)
	p.write(frame("MSH#*~/&#ADT#WARD*1#LAB#MAIN#2001##ADT*A08*ADT_A01#X/F/1#T#2.4\r"))
	got := make([]byte, 4096)
	n, err := p.Read(got)
	ct.Must(t, err)
	want := `^\x0bMSH#\*~/&#LAB#MAIN#ADT#WARD\*1#\d{14}[+-]\d{4}##ACK\*A08\*ACK#\w{1,20}#T#2\.4\rMSA#AA#X/F/1\r\x1c\r$`
	if !regexp.MustCompile(want).Match(got[:n]) {
		t.Errorf("got %q, want %s", got[:n], want)
	}
}

func TestSenderThatReadsNoAcks(t *testing.T) {
	in := ct.NewInlet()
	s := newSource(t, SourceSettings{}, in)
	s.patience = time.Millisecond
	p := pipeTo(t, s, in)
	p.write(frame(sample(1)))
	wantProblem(t, in.AwaitNotices(t, 1)[0].Problem, "ack to never", "")
	p.wantHangUp()
}

func TestAckModes(t *testing.T) {
	const silence = ""
	for _, test := range []struct {
		mode                      SourceAck
		acceptAck                 string
		stored, notStored, tooBig string
	}{
		{AckAlways, "", "AA|1", "AR|2|207", "AE|3|207"},
		{AckAlways, "NE", "AA|1", "AR|2|207", "AE|3|207"},
		{AckEnhanced, "", "CA|1", "CE|2|207", "CR|3|207"},
		{AckEnhanced, "AL", "CA|1", "CE|2|207", "CR|3|207"},
		{AckEnhanced, "ER", silence, "CE|2|207", "CR|3|207"},
		{AckEnhanced, "SU", "CA|1", silence, silence},
		{AckEnhanced, "NE", silence, silence, silence},
		{AckNever, "AL", silence, silence, silence},
	} {
		t.Run(string(test.mode)+" "+test.acceptAck, func(t *testing.T) {
			l := listen(t, SourceSettings{Ack: test.mode})
			l.FailFrom(1, errors.New("the disk is full"))
			p := l.dial()
			p.write(frame(asking(1, test.acceptAck)), frame(asking(2, test.acceptAck)), frame(oversized(asking(3, test.acceptAck))), frame("hello"))
			ct.Must(t, p.Conn.(*net.TCPConn).CloseWrite())

			notHL7 := map[SourceAck]string{AckAlways: "AR||200", AckEnhanced: "CR||200"}[test.mode]
			for _, want := range []string{test.stored, test.notStored, test.tooBig, notHL7} {
				if want != silence {
					p.wantAck(want)
				}
			}
			p.wantHangUp()
			l.wantStored(asking(1, test.acceptAck))
			l.wantNotice(3, p, "not an HL7 message", "hello")
		})
	}
}

func TestRefusalsAreExplainedAndRecorded(t *testing.T) {
	for name, test := range map[string]struct{ payload, ack, reason, detail string }{
		"not HL7":         {"Dear " + ct.Private, "AR||200", "does not begin with MSH", ct.Private},
		"empty":           {"", "AR||200", "no HL7 message", `""`},
		"empty batch":     {"BHS|^~\\&\rBTS|0\r", "AR||200", "no HL7 message", "BHS"},
		"UTF-16":          {"\xff\xfeM\x00S\x00H\x00", "AR||200", "UTF-16", `\xff\xfe`},
		"too large":       {oversized(sample(1)), "AE|1|207", "max_message_size (1MB)", ct.Private},
		"too large batch": {"BHS|^~\\&\r" + oversized(sample(1)), "AE|1|207", "max_message_size", ct.Private},
		"partly readable": {sample(1) + "MSH|bad\r" + sample(2), "AR|1|200", "none was taken", ct.Private},
	} {
		t.Run(name, func(t *testing.T) {
			l := listen(t, SourceSettings{})
			p := l.dial()
			p.write(frame(test.payload))
			if ack := p.wantAck(test.ack); !strings.Contains(ack.Text, test.reason) {
				t.Errorf("got the reason %q, want %q", ack.Text, test.reason)
			}
			l.wantNotice(1, p, test.reason, test.detail)
			p.deliver(9)
			l.wantStored(sample(9))
		})
	}
}

func TestStoreThatCannotWrite(t *testing.T) {
	l := listen(t, SourceSettings{})
	l.Fail(errors.New("/var/lib/sluice is full"))
	p := l.dial()
	p.write(frame(sample(1)))
	const reason = "the message could not be stored; send it again"
	want := "\rMSA|AR|1|" + reason + "\rERR|||207^Application internal error^HL70357|E||||" + reason + "\r"
	if got := p.read(); !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want it to end in %q", got, want)
	}
	l.wantNotice(1, p, "is full", ct.Private)
}

func TestMessageThatTheChannelCannotRead(t *testing.T) {
	l := listenWith(t, func(connector.Incoming) error {
		return &connector.UnreadableError{Problem: message.Problemf("it is not JSON").With("at byte 1")}
	})
	p := l.dial()
	p.write(frame(sample(1)))
	p.wantAck("AR|1|200")
	l.wantNotice(1, p, "it is not JSON", "at byte 1")
}

func TestSeveralMessagesInAFrameAreStoredTogetherAndAnsweredOnce(t *testing.T) {
	l := listen(t, SourceSettings{})
	p := l.dial()
	p.write(frame(sample(1)+sample(2)), frame("FHS|^~\\&\rBHS|^~\\&\r"+sample(3)+sample(4)+"BTS|3\rFTS|1\r"))
	p.wantAck("AA|1")
	p.wantAck("AA|3")
	p.deliver(5)
	l.wantStored(sample(1), sample(2), sample(3), sample(4), sample(5))
	l.wantNotice(1, p, "BTS-1", "says 3")
}

func TestFrameCutShortGetsNothing(t *testing.T) {
	l := listen(t, SourceSettings{})
	p := l.dial()
	p.write("\x0b" + sample(1))
	p.deliver(2)
	l.wantNotice(1, p, "another began", "|1|P|")

	p.write("\x0b" + sample(3) + "\x1c")
	ct.Must(t, p.Conn.(*net.TCPConn).CloseWrite())
	p.wantHangUp()
	l.wantNotice(2, p, "the connection closed", "|3|P|")
	l.wantStored(sample(2))
}

func TestConnectingAndLeavingIsNoErrorButSendingNoFrameIs(t *testing.T) {
	l := listen(t, SourceSettings{})
	var last *peer
	for _, pieces := range [][]string{nil, {"\r\n"}, {sample(1), sample(2)}} {
		last = l.dial()
		last.write(pieces...)
		ct.Must(t, last.Conn.(*net.TCPConn).CloseWrite())
		last.wantHangUp()
	}
	l.wantNotice(1, last, "outside an MLLP frame", ct.Private)
	l.wantStored()
}
