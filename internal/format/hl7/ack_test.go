package hl7

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var ackTime = time.Date(2026, 3, 4, 5, 6, 7, 0, time.FixedZone("", 3600))

func TestAppendAck(t *testing.T) {
	refusal := Ack{Code: AR, Conditions: []Condition{UnsupportedMessageType}, Text: "no | é"}
	for name, test := range map[string]struct {
		to   *Message
		ack  Ack
		want string // with ID for the new MSH-10
	}{
		"positive": {
			parse(t, header), Ack{Code: AA},
			"MSH|^~\\&|LAB|MAIN|ADT|WARD|20260304050607+0100||ACK^A01^ACK|ID|P|2.5\rMSA|AA|42\r",
		},
		"the sender's delimiters and bytes": {
			parse(t, "MSH!*+/@#!A*1!\xb3!C!D!!!ORU*R01*ORU_R01!4/F/2!T*A!2.7!!!!!!8859/2\n"), Ack{Code: CA, Text: "ł€"},
			"MSH!*+/@#!C!D!A*1!\xb3!20260304050607/R/0100!!ACK*R01*ACK!ID!T*A!2.7!!!!!!8859/2\rMSA!CA!4/F/2!\xb3\r",
		},
		"a doubled escape character": {
			parse(t, `MSH|^~\\&|||||||ADT^A01|42|P|2.5`), Ack{Code: AA},
			"MSH|^~\\&|||||20260304050607+0100||ACK^A01^ACK|ID|P|2.5\rMSA|AA|42\r",
		},
		"Japanese": {
			parse(t, "MSH|^~\\&|\x1b$BF|K\\\x1b(B||||||ADT^A01|42|P|2.5||||||~ISO IR87||ISO 2022-1994"), Ack{Code: AE, Text: "日本€"},
			"MSH|^~\\&|||\x1b$BF|K\\\x1b(B||20260304050607+0100||ACK^A01^ACK|ID|P|2.5||||||~ISO IR87||ISO 2022-1994\rMSA|AE|42|\x1b$BF|K\\\x1b(B\r",
		},
		"final, with a sequence number": {
			parse(t, header), Ack{Code: AA, Sequence: "-1", Final: true},
			"MSH|^~\\&|LAB|MAIN|ADT|WARD|20260304050607+0100||ACK^A01^ACK|ID|P|2.5|||NE|NE\rMSA|AA|42||-1\r",
		},
		"no message": {
			nil, refusal,
			"MSH|^~\\&|||||20260304050607+0100||ACK^^ACK|ID|P|2.5.1\rMSA|AR||no \\F\\ é\r" +
				"ERR|||200^Unsupported message type^HL70357|E||||no \\F\\ é\r",
		},
		"an old version": {
			parse(t, `MSH|^~\&|||||||ADT|42|P|2.3`), Ack{Code: AE, ControlID: "other", Conditions: []Condition{InternalError}},
			"MSH|^~\\&|||||20260304050607+0100||ACK|ID|P|2.3\rMSA|AE|other\r" +
				"ERR|^^^207&Application internal error&HL70357||207^Application internal error^HL70357|E\r",
		},
	} {
		got := string(AppendAck(nil, test.to, test.ack, ackTime))
		id := parse(t, got).ControlID()
		if again := parse(t, string(AppendAck(nil, test.to, test.ack, ackTime))).ControlID(); id == again || len(id) > 20 {
			t.Errorf("%s: got the control ids %q and %q, want short and different ones", name, id, again)
		}
		wantText(t, name, got, strings.Replace(test.want, "ID", id, 1))
	}
}

func TestReadAck(t *testing.T) {
	for body, want := range map[string]Ack{
		"MSA|AA|7|fine\rERR|||0": {Code: AA, ControlID: "7"},
		"MSA| ca |":              {Code: CA},
		"MSA|AE|7|bad\rERR|||101^Missing^HL70357|E|||why|bad\rERR|||102": {Code: AE, ControlID: "7", Conditions: []Condition{101, 102}, Text: "bad; why; Missing"},
		"MSA|AR|7\rERR|PID^1^3^103~MSH^1^12^203&Version&HL70357":         {Code: AR, ControlID: "7", Conditions: []Condition{103, 203}, Text: "Version"},
		"MSA|CE|7||||200":                    {Code: CE, ControlID: "7", Conditions: []Condition{200}},
		"MSA|AE|7\rERR|||E101|E|LAB7":        {Code: AE, ControlID: "7", OwnCodes: []string{"E101", "LAB7"}},
		"MSA|AR|7\rERR|101":                  {Code: AR, ControlID: "7", Conditions: []Condition{101}},
		"MSA|AR|7\rERR|||102|W\rERR|||207|E": {Code: AR, ControlID: "7", Conditions: []Condition{207}},
		"MSA|CR|7\rERR|||7001234\rERR|||X":   {Code: CR, ControlID: "7"},
	} {
		got, err := parse(t, header+"\r"+body).Ack()
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%q: error %v, diff:\n%s", body, err, diff)
		}
	}
	for body, words := range map[string]string{"PID|1": "no MSA", "MSA|OK|7": "MSA-1", "MSA": "MSA-1"} {
		_, err := parse(t, header+"\r"+body).Ack()
		wantError(t, err, words)
	}
}

func TestAckHasTheMessageTypeOfItsVersion(t *testing.T) {
	for _, test := range []struct{ messageType, version, want string }{
		{"ADT", "2.1", "ACK"},
		{"ADT^A01", "2.1", "ACK"},
		{"ADT^A01", "2.2", "ACK^A01"},
		{"ADT^A01", "2.3", "ACK^A01"},
		{"ADT^A01", "2.3.1", "ACK^A01^ACK"},
		{"ADT^A01", "", "ACK^A01^ACK"},
	} {
		to := parse(t, `MSH|^~\&|||||||`+test.messageType+"|42|P|"+test.version)
		ack := parse(t, string(AppendAck(nil, to, Ack{Code: AA}, ackTime)))
		wantText(t, "MSH-9 in version "+test.version, ack.Get(path(t, "MSH-9")), test.want)
	}
}
