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
	"github.com/sluice-engine/sluice/internal/connector/wire"
	"github.com/sluice-engine/sluice/internal/message"
)

// asking returns sample n with the given MSH-15, or MSH-15 and MSH-16 as in "AL|NE".
func asking(n int, wishes string) string {
	return strings.Replace(sample(n), "|2.5\r", "|2.5|||"+wishes+"\r", 1)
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
	l := listen(t, SourceSettings{Listener: wire.Listener{Charset: "latin2"}})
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
	c := s.newSession(s.NewSession(in, far))
	done := ct.Go(func() bool { c.Converse(t.Context(), c); return true })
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
	s.Patience = time.Millisecond
	p := pipeTo(t, s, in)
	p.write(frame(sample(1)))
	wantProblem(t, in.AwaitNotices(t, 1)[0].Problem, "ack to never", "")
	p.wantHangUp()
}

// wantAcks reads an acknowledgement of a message for each of the codes.
func (p *peer) wantAcks(codes, rest string) {
	p.t.Helper()
	for code := range strings.FieldsSeq(codes) {
		p.wantAck(code + rest)
	}
}

func TestAckModes(t *testing.T) {
	const silence = ""
	for _, test := range []struct {
		mode                      SourceAck
		wishes                    string
		stored, tooBig, notStored string
	}{
		{AckAlways, "", "AA", "AE", "AR"},
		{AckAlways, "NE|NE", "AA", "AE", "AR"},
		{AckAlways, "AL|AL", "AA", "AE", "AR"},
		{AckEnhanced, "", "CA", "CR", "CE"},
		{AckEnhanced, "AL", "CA", "CR", "CE"},
		{AckEnhanced, "AL|NE", "CA", "CR", "CE"},
		{AckEnhanced, "AL|AL", "CA AA", "CR", "CE"},
		{AckEnhanced, "|AL", "CA AA", "CR", "CE"},
		{AckEnhanced, "ER", silence, "CR", "CE"},
		{AckEnhanced, "ER|SU", "AA", "CR", "CE"},
		{AckEnhanced, "SU", "CA", silence, silence},
		{AckEnhanced, "SU|ER", "CA", "AE", "AR"},
		{AckEnhanced, "NE", silence, silence, silence},
		{AckEnhanced, "NE|AL", "AA", "AE", "AR"},
		{AckEnhanced, "NE|ER", silence, "AE", "AR"},
		{AckEnhanced, "NE|SU", "AA", silence, silence},
		{AckNever, "AL|AL", silence, silence, silence},
	} {
		t.Run(string(test.mode)+" "+test.wishes, func(t *testing.T) {
			l := listen(t, SourceSettings{Ack: test.mode}, func(s *source) { s.HoldTime = time.Millisecond })
			l.FailFrom(1, errors.New("the disk is full"))
			p, numbered := l.dial(), func(n int) string { return asking(n, test.wishes) }
			p.write(frame(numbered(1)), frame(oversized(numbered(2))), frame("hello"), frame(numbered(3))+frame(numbered(4)))
			ct.Must(t, p.Conn.(*net.TCPConn).CloseWrite())

			p.wantAcks(test.stored, "|1")
			p.wantAcks(test.tooBig, "|2|207")
			p.wantAcks(map[SourceAck]string{AckAlways: "AR", AckEnhanced: "CR"}[test.mode], "||200")
			p.wantAcks(test.notStored, "|3|207")
			l.wantNotice(3, p, "the disk is full", "|3|")

			// A sender that has been told sends both again. For one that has not, they are held.
			l.Fail(nil)
			want := []string{numbered(1)}
			if test.notStored == silence {
				want = append(want, numbered(3), numbered(4))
				p.wantAcks(test.stored, "|3")
				p.wantAcks(test.stored, "|4")
			}
			p.wantHangUp()
			l.wantStored(want...)
		})
	}
}

func TestSenderThatLeavesWithoutItsAnswersLosesNothing(t *testing.T) {
	l := listen(t, SourceSettings{})
	release := l.Block()
	p, want := l.dial(), make([]string, 20)
	for n := range want {
		want[n] = sample(n)
		p.write(frame(want[n]))
	}
	p.Close()
	release()
	l.AwaitMessages(t, len(want))
	l.wantStored(want...)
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

func TestSenderIsToldHowMuchOfAFrameIsStored(t *testing.T) {
	for reason, cut := range map[string]*connector.CutShortError{
		"only the first 1 messages could be stored; send the rest": {Stored: 1},
		"only 5 of the 9 deliveries of its events could be stored": {Deliveries: 5, OfDeliveries: 9},
	} {
		l := listen(t, SourceSettings{})
		cut.Cause = errors.New("/var/lib/sluice is full")
		l.Fail(cut)
		p := l.dial()
		p.write(frame(sample(1) + sample(2)))
		if got := p.read(); !strings.Contains(got, "\rMSA|AR|1|"+reason) || strings.Contains(got, "is full") {
			t.Errorf("got %q, want an AR that says %q and nothing of the cause", got, reason)
		}
		l.wantNotice(1, p, "is full", ct.Private)
	}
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
