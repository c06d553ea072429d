package sheet_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/sluice-engine/sluice/internal/sheet"
)

// scan returns each row under its header, or else its line and the start of its error.
func scan(t *testing.T, data string) string {
	t.Helper()
	var out strings.Builder
	s := sheet.NewScanner(iotest.OneByteReader(strings.NewReader(data)), 1<<20)
	for s.Scan() {
		if _, err := s.Row(); err != nil {
			cause, _, _ := strings.Cut(err.Error(), ";")
			fmt.Fprintf(&out, "<%s>", cause)
		} else {
			out.Write(s.Bytes())
		}
	}
	if err := s.Err(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEachWayOfSavingGivesTheSameRows(t *testing.T) {
	const (
		clean = "id,name,ward\n007,\"Süd, A\",4B\n2,Doe,\n"
		want  = "id,name,ward\n007,\"Süd, A\",4B\nid,name,ward\n2,Doe,\n"
	)
	tabs := "id\tname\tward\r\n007\tSüd, A\t4B\r\n2\tDoe\t\r\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tabs)
	for name, data := range map[string]string{
		"clean":            clean,
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end": strings.TrimSpace(clean),
		"semicolons":       "id;name;ward\n007;Süd, A;4B\n2;Doe;\n",
		"sep line":         "sep=:\nid:name:ward\n007:Süd, A:4B\n2:Doe:\n",
		"tabs":             tabs,
		"UTF-16":           utf16,
		"BOM":              "\uFEFF" + clean,
		"Windows-1252":     strings.ReplaceAll(clean, "ü", "\xfc"),
		"title":            "Census\n" + clean,
		"padded title":     "Census,,\n,,\n" + clean,
		"title with comma": "Census, Monday\nid;name;ward\n007;Süd, A;4B\n2;Doe;\n",
		"labels":           "Exported,2026-01-05,\nBy,night shift,\n,,\n" + clean,
		"empty rows":       "\n\nid,name,ward\n\n007,\"Süd, A\",4B\n , ,\n2,Doe,\n,,\n",
		"padding":          "id , name,ward,\n007, \"Süd, A\" ,4B,\n2,Doe,,\n",
		"repeated header":  "id,name,ward\n007,\"Süd, A\",4B\n\uFEFFid,name,ward\n2,Doe,\n",
	} {
		if got := scan(t, data); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestOnlyItsBytesDecideALinesCharacterSet(t *testing.T) {
	long := strings.Repeat("x", 2000)
	for cell, want := range map[string]string{
		"Süd <meta charset=iso-8859-1>": "Süd <meta charset=iso-8859-1>",
		"S\xfcd <meta charset=utf-8>":   "Süd <meta charset=utf-8>",
		"\xff\xfe":                      "ÿþ",
		"\xc9\xae" + long + "\xfc":      "É®" + long + "ü",
	} {
		s := sheet.NewScanner(strings.NewReader("id,note\n1,"+cell+"\n"), 10_000)
		s.Scan()
		if row, err := s.Row(); err != nil || row.Cells[1] != want {
			t.Errorf("%.40q: got %.40q and %v", cell, row.Cells, err)
		}
	}
}

func TestRowsThatCannotBeRead(t *testing.T) {
	const (
		h     = "a,b,c\n"
		stray = `<line 2: a cell that begins with " does not end with one>`
	)
	for name, c := range map[string]struct{ data, want string }{
		"too many":          {h + "1,2,3,4\n5,6,7\n", "<line 2: the row has 4 cells, but the header has 3>" + h + "5,6,7\n"},
		"too few":           {h + "1\n5,6,7\n", "<line 2: the row has 1 cell, but the header has 3>" + h + "5,6,7\n"},
		"another separator": {h + "x;y\n", "<line 2: the row has 1 cell, but the header has 3>"},
		"never closed":      {h + "1,\"2,3\n4,5,6\n", stray + h + "4,5,6\n"},
		"before a quoted":   {h + "1,\"2,3\n4,\"5\",6\n", stray + h + "4,5,6\n"},
		"closed by chance":  {h + "1,\"2,3\n4,5,6\n7,8\",9\n", stray + h + "4,5,6\n" + h + "7,\"8\"\"\",9\n"},
		"closed elsewhere":  {h + "1,\"2,3\n7,8,9\"\n", stray + h + "7,8,\"9\"\"\"\n"},
		"a real line break": {h + "1,\"x\r\ny, z\",3\n4\n", h + "1,\"x\ny, z\",3\n<line 4: the row has 1 cell, but the header has 3>"},
		"one column":        {"name\nDoe\nRoe, J\n", "name\nDoe\n<line 3: the row has 2 cells, but the header has 1>"},
		"groups":            {"x,,y\n" + h, "<line 2: the row has a value in a column with no name>"},
		"no header":         {"1,2\n3,4\n", "<line 1: there is no header, since the first row begins with a number>"},
		"a name twice":      {"a,b,a\n1,2,3\n", "<line 1: columns 1 and 3 of the header have the same name>"},
		"workbook":          {"PK\x03\x04\x14\x00", "<line 1: this is not a text file>"},
		"no rows":           {h, ""},
		"nothing":           {" \n", ""},
	} {
		if got := scan(t, c.data); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAFailedReadGivesNoHalfRow(t *testing.T) {
	broken := errors.New("the share has gone")
	rows := strings.Repeat("1,whole\n", 100)
	s := sheet.NewScanner(io.MultiReader(strings.NewReader("a,b\n"+rows+"2,ha"), iotest.ErrReader(broken)), 100)
	for s.Scan() {
		if row, _ := s.Row(); row.Cells[1] != "whole" {
			t.Errorf("got %v", row)
		}
	}
	if !errors.Is(s.Err(), broken) {
		t.Errorf("got %v", s.Err())
	}
}

func TestALineMayBeTooLarge(t *testing.T) {
	s := sheet.NewScanner(strings.NewReader("a,b\n1,"+strings.Repeat("x", 200)), 100)
	if s.Scan() || !errors.Is(s.Err(), sheet.ErrTooLarge) {
		t.Errorf("got %v", s.Err())
	}
}

func TestAFormattedRowReadsBack(t *testing.T) {
	cell := rapid.Map(rapid.StringOfN(rapid.RuneFrom([]rune("a1é '\"=,;|\t")), 0, 4, -1), strings.TrimSpace)
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(1, 3).Draw(t, "width")
		header, want := make([]string, width), make([]string, width)
		for i := range width {
			header[i], want[i] = fmt.Sprint("h", i, cell.Draw(t, "name")), cell.Draw(t, "value")
		}
		want[0] += "x"
		s := sheet.NewScanner(bytes.NewReader(sheet.Format(header, want)), 1000)
		s.Scan()
		if row, err := s.Row(); err != nil || !slices.Equal(row.Cells, want) || !slices.Equal(s.Columns(), header) {
			t.Errorf("got %q under %q, and %v", row.Cells, s.Columns(), err)
		}
	})
}

func TestTable(t *testing.T) {
	table, err := sheet.ReadTable([]byte("code;name\n007;a\n7;b\n007;a\nSu\u0308d;c\n"))
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]string{"007": "a", "7": "b", "Süd": "c"} {
		if cells, ok := table.Find(key); !ok || cells[1] != want {
			t.Errorf("%s: got %q, want %s", key, cells, want)
		}
	}
	for data, want := range map[string]string{
		"code,name\nA,a\nB,b\nA,c\n": `line 4: the key "A" is on line 2 too`,
		"code,name\nA,a,b\n":         "line 2: the row has 3 cells",
		"code\nA\n":                  "line 1: a table needs a header with two columns",
		"":                           "line 1: a table needs a header with two columns",
	} {
		if _, err := sheet.ReadTable([]byte(data)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", data, err, want)
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add("sep=;\ntitle\na;b\n1;\"2\n\"\n3\"\n")
	f.Fuzz(func(t *testing.T, data string) {
		s, line := sheet.NewScanner(strings.NewReader(data), 100), 0
		for s.Scan() {
			row, err := s.Row()
			if row.Line <= line || err == nil && len(row.Cells) != len(s.Columns()) {
				t.Errorf("after line %d: got %#v", line, row)
			}
			line = row.Line
		}
	})
}
