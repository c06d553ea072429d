package payload_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/message"
)

func TestACorrectionLosesWhatItsEditorAdded(t *testing.T) {
	wide := func(text string) string {
		saved, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return saved
	}
	const (
		msh, latin = `MSH|^~\&|A`, `MSH|^~\&||||||||||||||||8859/1`
		utf, gbk   = `MSH|^~\&||||||||||||||||UNICODE UTF-8`, `MSH|^~\&||||||||||||||||GBK`
		xml        = `<?xml version="1.0" encoding="ISO-8859-1"?>`
		csv, hl7   = "text/csv; charset=utf-8", "application/hl7-v2"
		json, text = "application/json", "text/plain; charset=utf-8"
	)
	for _, tt := range []struct{ name, contentType, old, saved, want, refusal string }{
		{"HL7 from Notepad", hl7, msh + "\rPID|a\r", "\uFEFF" + msh + "\r\nPID|ü\r\n", msh + "\rPID|ü\r", ""},
		{"HL7 in the set that it names", hl7, latin + "\rPID|a\r", wide(latin + "\nPID|ü\n"), latin + "\rPID|\xfc\r", ""},
		{"HL7 beyond that set", hl7, latin + "\rPID|a\r", wide(latin + "\nPID|李\n"), "", "does not fit"},
		{"HL7 that had LF", hl7, msh + "\nPID|a\n", msh + "\nPID|b\n", msh + "\nPID|b\n", ""},
		{"HL7 with LF in a value", hl7, msh + "\rNTE|a\r", msh + "\rNTE|a\nb\r", msh + "\rNTE|a\nb\r", ""},
		{"a row from a spreadsheet", csv, "name,ward\na,4B\n", "Title\r\n\r\nname;ward\r\nM\xfcller;4B\r\n;\r\n", "name,ward\nMüller,4B\n", ""},
		{"a short row", csv, "name,ward\na,4B\n", "name,ward\nb\n", "", "line 2: the row has 1 cell"},
		{"a row that a script shaped", csv, "name;ward\na;4B\n", "name;ward\nb;4B\n", "name;ward\nb;4B\n", ""},
		{"JSON from PowerShell", json, `{"a":1}`, wide(`{"a":"ü"}`), `{"a":"ü"}`, ""},
		{"JSON that had a mark", json, "\uFEFF{}", "\uFEFF[]", "\uFEFF[]", ""},
		{"text in ANSI", text, "a", "a\nM\xfcller", "", "line 2, column 2: these bytes are not utf-8; save the file"},
		{"text that was none", text, "\xfc", "\xfd", "\xfd", ""},
		{"HL7 in Latin-1, saved as UTF-8", hl7, latin + "\rPID|\xe4\r", latin + "\rPID|äü\r", latin + "\rPID|\xe4\xfc\r", ""},
		{"its first such letter", hl7, latin + "\rPID|a\r", latin + "\rPID|ü\r", latin + "\rPID|\xfc\r", ""},
		{"a letter that Latin-1 lacks", hl7, latin + "\rPID|a\r", latin + "\rPID|ł\r", "", "does not fit"},
		{"HL7 that stayed Latin-1", hl7, latin + "\rPID|\xe4\r", latin + "\rPID|\xfc\r", latin + "\rPID|\xfc\r", ""},
		{"HL7 that is given a new set", hl7, latin + "\rPID|\xe4\r", utf + "\rPID|ł\r", utf + "\rPID|ł\r", ""},
		{"HL7 that came under the wrong name", hl7, latin + "\rPID|ä\r", latin + "\rPID|ü\r", latin + "\rPID|ü\r", ""},
		{"HL7 that names no set", hl7, msh + "\rPID|\xe4\r", msh + "\rPID|ü\r", msh + "\rPID|\xfc\r", ""},
		{"a letter that it lacks", hl7, msh + "\rPID|\xe4\r", msh + "\rPID|äł\r", "", "does not fit Windows-1252"},
		{"unnamed UTF-8, saved as ANSI", hl7, msh + "\rPID|ä\r", msh + "\rPID|\xfc\r", msh + "\rPID|ü\r", ""},
		{"named UTF-8, saved as ANSI", hl7, utf + "\rPID|a\r", utf + "\rPID|\xfc\r", "", "not in the message's character set"},
		{"GBK, saved as UTF-8", hl7, gbk + "\rPID|\xc3\xa9\r", gbk + "\rPID|张\r", gbk + "\rPID|\xd5\xc5\r", ""},
		{"GBK or UTF-8", hl7, gbk + "\rPID|\xd5\xc5\r", gbk + "\rPID|\xc3\xa9\r", "", "with a byte-order mark"},
		{"text in Latin-1", "text/plain; charset=iso-8859-1", "\xe4", "ü", "\xfc", ""},
		{"text beyond Latin-1", "text/plain; charset=iso-8859-1", "\xe4", "ł", "", "character set lacks"},
		{"XML that declares Latin-1", "text/xml", xml + "<a>\xe4</a>", xml + "<a>ü</a>", xml + "<a>\xfc</a>", ""},
		{"JSON in UTF-16", json, wide(`{"a":1}`), `{"a":"ü"}`, wide(`{"a":"ü"}`), ""},
		{"binary", "image/png", "\x00", "\xff\xfe\x00", "\xff\xfe\x00", ""},
	} {
		got := payload.Detect("", tt.contentType, "", []byte(tt.old))
		saved, err := payload.Recoded(got, []byte(tt.saved))
		if err == nil {
			got, err = payload.Corrected(got, saved)
		}
		switch {
		case err != nil && (tt.refusal == "" || !strings.Contains(message.ProblemOf(err).Full(), tt.refusal)):
			t.Errorf("%s: refused with %s", tt.name, message.ProblemOf(err).Full())
		case err == nil && (tt.refusal != "" || string(got.Bytes) != tt.want):
			t.Errorf("%s: got %q, want %q%s", tt.name, got.Bytes, tt.want, tt.refusal)
		}
	}
}
