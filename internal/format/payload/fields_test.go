package payload

import (
	"fmt"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
)

func TestChangesNameFieldsByPathsThatCanBeRead(t *testing.T) {
	t.Parallel()
	const header = "MSH|^~\\&|A||||||ORU^R01|1|P|2.5\r"
	for _, c := range []struct {
		format              message.Format
		before, after, want string
	}{
		{message.HL7, header + "PID|1||7||||||\rOBX|1|a\r", header + "PID|1||7|||||F\rOBX|1|a\rOBX|2\r", "[PID-8 PID-8 OBX[2]-1 OBX-1]"},
		{message.HL7, header + "ZZZ|x\r", header, "[ZZZ-1 ZZZ-1]"},
		{message.JSON, `{"a": 1, "b c": [1, {"d": 2}]}`, `{"b c": [1, {"d": "2"}], "a": 1}`, "[$['b c'][1].d $['b c'][*].d]"},
		{message.JSON, `{"a": 1}`, `{"a": 1, "b": {}}`, "[$.b $.b]"},
		{message.XML, `<o><i n="1">a</i><i>b</i></o>`, `<o><i n="2">a</i><i>c</i></o>`, "[/o/i/@n /o/i/@n /o/i[2] /o/i]"},
		{message.CSV, "mrn,a.b\n1,2\n", "mrn,a.b\n1,3\n", "[[a.b] [a.b]]"},
	} {
		before, _ := Fields(message.Payload{Bytes: []byte(c.before), Format: c.format})
		after, _ := Fields(message.Payload{Bytes: []byte(c.after), Format: c.format})
		var got []string
		for _, change := range Changes(before, after) {
			got = append(got, change.Path, change.Kind())
			if path, err := ParsePath(change.Path); err != nil || path.Format() != c.format {
				t.Errorf("%s is no path into %s: %v", change.Path, c.format, err)
			}
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("from %q to %q: got %v, want %s", c.before, c.after, got, c.want)
		}
	}
}
