package mllp

import (
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector"
	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/connector/wire"
	"github.com/sluice-engine/sluice/internal/message"
)

var (
	byScript      = connector.Answering{Reply: setting.Script{Text: "return null"}}
	byDestination = connector.Answering{ReplyFrom: "index"}
)

func bodyAnswer(text string) message.Answer {
	return message.Answer{Body: &message.Payload{Bytes: []byte(text), Format: message.HL7, Charset: "utf-8"}}
}

func response(code string) string { return "MSH|^~\\&|||||||RSP^K22|9|P|2.5\nMSA|" + code + "|1\n" }

func TestSourceRendersEveryAnswer(t *testing.T) {
	relayed := func(text string) message.Answer {
		return message.Answer{Relayed: &message.Reply{Payload: message.Payload{Bytes: []byte(text)}}}
	}
	for name, test := range map[string]struct {
		query   bool   // The source has reply_from.
		wishes  string // If there are any, the source has ack: enhanced.
		answer  message.Answer
		err     error
		want    string
		notices int
	}{
		"usual":                  {want: "AA|1"},
		"silent":                 {answer: message.Answer{Silent: true}},
		"code":                   {answer: message.Answer{AckCode: "CR"}, want: "CR|1"},
		"code in both kinds":     {wishes: "AL|AL", answer: message.Answer{AckCode: "AA"}, want: "CA|1 AA|1"},
		"code as a commit":       {wishes: "AL|NE", answer: message.Answer{AckCode: "AE"}, want: "CE|1|199"},
		"unknown code":           {answer: message.Answer{AckCode: "OK"}, want: "AA|1", notices: 1},
		"body":                   {answer: bodyAnswer(response("AE")), want: "AE|1"},
		"body after a commit":    {wishes: "AL|AL", answer: bodyAnswer(response("AA")), want: "CA|1 AA|1"},
		"unwanted body":          {wishes: "ER|ER", answer: bodyAnswer(response("AA"))},
		"body that is not HL7":   {answer: bodyAnswer(ct.Private), want: "AA|1", notices: 1},
		"body with a 0B":         {answer: bodyAnswer(response("AE") + "NTE|a\x0bb"), want: "AA|1", notices: 1},
		"status alone":           {answer: message.Answer{Status: 404}, want: "AA|1", notices: 1},
		"failed script":          {err: connector.ErrNoAnswer, want: "AA|1"},
		"rejected":               {err: &connector.RejectedError{}, want: "AE|1|199"},
		"relayed":                {query: true, answer: relayed(response("AE")), want: "AE|1"},
		"relayed, not HL7":       {query: true, answer: relayed(ct.Private), want: "AR|1|207", notices: 1},
		"query without a reply":  {query: true, err: connector.ErrReplyLate, want: "AR|1|207"},
		"query, failed script":   {query: true, err: connector.ErrNoAnswer, want: "AE|1|207"},
		"query, rejected":        {query: true, err: &connector.RejectedError{}, want: "AE|1|199"},
		"query wants its answer": {query: true, wishes: "NE|NE", answer: bodyAnswer(response("AA")), want: "AA|1"},
	} {
		t.Run(name, func(t *testing.T) {
			settings := SourceSettings{Answering: byScript}
			if test.query {
				settings.Answering = byDestination
			}
			if test.wishes != "" {
				settings.Ack = AckEnhanced
			}
			l := listen(t, settings)
			l.Answer(test.answer, test.err)
			p := l.dial()
			p.write(frame(asking(1, test.wishes)), frame("the last"))
			for want := range strings.FieldsSeq(test.want) {
				p.wantAck(want)
			}
			if last := p.read(); !strings.Contains(last, "|200^") {
				t.Errorf("got %q, want the refusal of the last frame", last)
			}
			if n := l.Notices(); len(n) != test.notices+1 || strings.Contains(n[0].Problem.Cause, ct.Private) {
				t.Errorf("got the notices %v, want %d besides that of the last frame", n, test.notices)
			}
			l.wantStored(asking(1, test.wishes))
		})
	}
}

func TestScriptedBodyIsInTheSendersCharset(t *testing.T) {
	const ascii = "MSH|^~\\&|||||||QBP^Q22|1|P|2.5"
	for _, test := range []struct{ charset, sent, label, letter, want string }{
		{"", ascii, "", "ë", "PID|ë\r"},
		{"iso-8859-1", ascii, "", "ë", "PID|\xeb\r"},
		{"", ascii + "||||||8859/2", "", "ł", "PID|\xb3\r"},
		{"", ascii + "\rQPD|\xeb", "", "ë", "PID|\xeb\r"},
		{"", ascii, "8859/1", "ë", "PID|\xeb\r"},
		{"iso-8859-1", ascii, "", "ł", "MSA|AA|1|the message is stored"},
	} {
		l := listen(t, SourceSettings{Listener: wire.Listener{Charset: test.charset}, Answering: byScript})
		l.Answer(bodyAnswer(ascii+"||||||"+test.label+"\nPID|"+test.letter), nil)
		p := l.dial()
		p.write(frame(test.sent))
		if got := p.read(); !strings.Contains(got, "\r"+test.want) {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestRejectedMessage(t *testing.T) {
	l := listen(t, SourceSettings{Ack: AckEnhanced})
	reason := "no|bed\r\x0b\x1c^here"
	l.Reject(reason)
	p := l.dial()
	p.write(frame(asking(1, "AL|AL")), frame(asking(2, "SU|NE")), frame(asking(3, "NE|ER")))
	p.wantAck("CE|1|199")
	if ack := p.wantAck("AE|3|199"); !strings.HasPrefix(ack.Text, reason) {
		t.Errorf("got the reason %q", ack.Text)
	}
	for i, arrival := range l.Arrivals() {
		if arrival.Unheard != (i == 1) {
			t.Errorf("message %d: Unheard is %t", i+1, arrival.Unheard)
		}
	}
	if n := l.Notices(); len(n) > 0 {
		t.Errorf("got the notices %v", n)
	}
}

func TestOnlyReplyFromIsAnsweredUnderBackPressure(t *testing.T) {
	for _, answering := range []connector.Answering{byScript, byDestination} {
		l := listen(t, SourceSettings{Answering: answering})
		l.Answer(message.Answer{}, nil)
		p := l.dial().deliver(1)
		release := l.Block()
		p.write(frame(sample(2)) + frame(sample(3)))
		l.AwaitCalls(t, 2)
		l.SetGate(connector.Held)
		release()
		p.wantAck("AA|2")
		if answering.ReplyFrom != "" {
			p.wantAck("AR|3|207")
			continue
		}
		l.AwaitCalls(t, 3)
		l.SetGate(connector.Open)
		p.wantAck("AA|3")
	}
}

func TestAnsweringSourceTakesOneMessageAtATime(t *testing.T) {
	l := listen(t, SourceSettings{Answering: byScript})
	p := l.dial()
	p.write(frame(sample(1) + sample(2)))
	p.wantAck("AR|1|200")
	l.wantStored()
}

func TestSilentSourceCannotAnswer(t *testing.T) {
	for key, answering := range map[string]connector.Answering{"reply": byScript, "reply_from": byDestination, "reply_after": {ReplyAfter: []string{"lab"}}} {
		ct.WantBlame(t, (&SourceSettings{Listener: wire.Listener{Listen: ":2575"}, Ack: AckNever, Answering: answering}).Check(), key, "never")
	}
}
