package hl7

import (
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
)

// letters holds, for each name of MSH-18, text and its bytes. In the Chinese
// sets, second bytes equal | \ ^ and ~.
var letters = map[string]struct{ text, bytes string }{
	"ASCII":         {"a", "a"},
	"8859/1":        {"é\u0080", "\xe9\x80"},
	"8859/2":        {"ł", "\xb3"},
	"8859/3":        {"ĥ", "\xb6"},
	"8859/4":        {"ķ", "\xf3"},
	"8859/5":        {"Ж", "\xb6"},
	"8859/6":        {"ع", "\xd9"},
	"8859/7":        {"Ω", "\xd9"},
	"8859/8":        {"א", "\xe0"},
	"8859/9":        {"ğ", "\xf0"},
	"8859/15":       {"€", "\xa4"},
	"windows-1252":  {"€", "\x80"},
	"UNICODE UTF-8": {"ł", "\xc5\x82"},
	"GB 18030-2000": {"亅乗乛亊\u0080", "\x81|\x81\\\x81^\x81~\x81\x30\x81\x30"},
	"BIG-5":         {"四功", "\xa5|\xa5\\"},
	"KS X 1001":     {"김", "\xb1\xe8"},
}

func TestEveryCharset(t *testing.T) {
	for name, l := range letters {
		t.Run(name, func(t *testing.T) {
			// MSH-4 holds the letters too, where they stand in the way of MSH-18.
			build := func(charset, letters string) string {
				return strings.Replace(labelled(charset), "WARD", letters, 1) + "\rPID|" + letters + "F\\^b|" + letters
			}
			m := parse(t, build(name, l.bytes))
			wantText(t, "PID-1.1", m.Get(path(t, "PID-1.1")), l.text+"F\\")
			wantText(t, "MSH-10", m.ControlID(), "42")
			wantText(t, "text", m.Text(), build(name, l.text))

			encoded, err := Encode(m.Text(), "")
			if err != nil {
				t.Fatal(err)
			}
			wantText(t, "encoded", encoded, build(name, l.bytes))

			unicode := convert(t, m, "utf-8")
			wantText(t, "converted", unicode.Bytes(), build("UNICODE UTF-8", l.text))
			wantText(t, "converted back", convert(t, unicode, name).Bytes(), build(name, l.bytes))

			set(t, m, "PID-3", l.text+"|")
			set(t, m, "PID-4", "z")
			wantText(t, "edited", m.Bytes(), build(name, l.bytes)+"|"+l.bytes+`\F\|z`)
		})
	}
}

func convert(t *testing.T, m *Message, charset string) *Message {
	t.Helper()
	converted, err := m.Convert(charset)
	if err != nil {
		t.Fatal(err)
	}
	return converted
}

func TestWhichCharsetHolds(t *testing.T) {
	for _, test := range []struct{ why, stated, declared, bytes, want string }{
		{"the setting outranks MSH-18", "latin2", "8859/1", "\xb3", "ł"},
		{"MSH-18 outranks a guess", "", "8859/1", "\xc3\xa9", "Ã©"},
		{"the first repetition counts", "", "8859/2~8859/1", "\xb3", "ł"},
		{"MSH-18 may hold an alias", "", "iso-8859-2", "\xb3", "ł"},
		{"valid UTF-8", "", "", "\xc3\xa9", "é"},
		{"an unknown name", "", "KLINGON", "\x80\xe9", "€é"},
		{"ASCII that is not", "", "ASCII", "\xe9", "é"},
		{"UTF-8 that is not", "", "UNICODE UTF-8", "\xe9", "\ufffd"},
	} {
		m, err := Parse([]byte(labelled(test.declared)+"\rPID|"+test.bytes), test.stated)
		if err != nil {
			t.Fatal(err)
		}
		wantText(t, test.why, m.Get(path(t, "PID-1")), test.want)
	}
}

func TestSettingMSH18Relabels(t *testing.T) {
	m := parse(t, labelled("8859/1")+"\rPID|\xb3")
	set(t, m, "MSH-18", "8859/2")
	wantText(t, "PID-1", m.Get(path(t, "PID-1")), "ł")
	wantText(t, "message", m.Bytes(), labelled("8859/2")+"\rPID|\xb3")
}

func TestCharacterThatDoesNotFit(t *testing.T) {
	_, convertErr := parse(t, header+"\rPID|Wałęsa").Convert("latin1")
	_, encodeErr := Encode(labelled("8859/1")+"\rPID|Wałęsa", "")
	setErr := parse(t, labelled("ASCII")).Set(path(t, "PID-5"), "Wałęsa")
	for _, err := range []error{convertErr, encodeErr, setErr} {
		wantError(t, err, "does not fit")
		if p := message.ProblemOf(err); strings.Contains(p.Cause, "ł") || p.Detail != "U+0142 'ł'" {
			t.Errorf("got %#v, want the character in Detail alone", p)
		}
	}
}

func TestConvert(t *testing.T) {
	wantText(t, "no MSH-18", convert(t, parse(t, "\xef\xbb\xbf"+header+"\nPID|é"), "Latin1").Bytes(), labelled("8859/1")+"\nPID|\xe9")
	wantText(t, "several names", convert(t, parse(t, labelled("ASCII~8859/2|en")), "utf8").Bytes(), labelled("UNICODE UTF-8|en"))
	wantText(t, "hex escapes",
		convert(t, parse(t, header+"\rNTE|"+`\XC3\\XA9\ \X0d\ \E\XC3A9\E\ \XZ\`), "8859/1").Bytes(),
		labelled("8859/1")+"\rNTE|"+`\XE9\ \X0d\ \E\XC3A9\E\ \XZ\`)

	_, err := parse(t, labelled("UNICODE UTF-8")+"\rPID|\xe9").Convert("utf-8")
	wantError(t, err, "bytes that are not UNICODE UTF-8")
	_, err = parse(t, header+"\rNTE|\\XC582\\").Convert("ascii")
	wantError(t, err, "does not fit")
}

func TestEncode(t *testing.T) {
	for charset, want := range map[string]string{"": "é", "cp1252": "\xe9"} {
		got, err := Encode("\ufeff"+header+"\rPID|é", charset)
		if err != nil {
			t.Fatal(err)
		}
		wantText(t, charset, got, header+"\rPID|"+want)
	}
	_, err := Encode("hello", "")
	wantError(t, err, "does not begin with MSH")
	_, err = Encode(header, "klingon")
	wantError(t, err, "not a known character set")
}

func TestCheckCharset(t *testing.T) {
	for _, name := range []string{"", "UTF-8", "utf8", "unicode utf-8", "ISO-8859-1", "iso_8859_15", "Latin-1", "Windows-1252", "big5", "GB18030", "EUC-KR", "us-ascii"} {
		if err := CheckCharset(name); err != nil {
			t.Error(err)
		}
	}
	for _, name := range []string{"utf-16", "8859/10", "-"} {
		wantError(t, CheckCharset(name), "write utf-8")
	}
}
