package hl7

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"

	"github.com/sluice-engine/sluice/internal/message"
)

const charsetField = 18

var charsetPath = Path{Segment: "MSH", Field: charsetField}

// A charset is a character set whose first 128 characters are ASCII.
type charset struct {
	name       string // as MSH-18 spells it
	aliases    []string
	encoding   encoding.Encoding // nil for ASCII and UTF-8
	doubleByte bool              // the second byte of a character may look like ASCII
}

var (
	ascii       = &charset{name: "ASCII", aliases: []string{"us-ascii"}}
	statedUTF8  = &charset{name: "UNICODE UTF-8", aliases: []string{"utf-8"}}
	assumedUTF8 = &charset{name: "UNICODE UTF-8"}
	windows1252 = &charset{name: "windows-1252", aliases: []string{"cp1252"}, encoding: charmap.Windows1252}
)

var charsets = byName(
	ascii, statedUTF8, windows1252,
	iso8859(1, charmap.ISO8859_1, "latin1"),
	iso8859(2, charmap.ISO8859_2, "latin2"),
	iso8859(3, charmap.ISO8859_3, "latin3"),
	iso8859(4, charmap.ISO8859_4, "latin4"),
	iso8859(5, charmap.ISO8859_5, "cyrillic"),
	iso8859(6, charmap.ISO8859_6, "arabic"),
	iso8859(7, charmap.ISO8859_7, "greek"),
	iso8859(8, charmap.ISO8859_8, "hebrew"),
	iso8859(9, charmap.ISO8859_9, "latin5"),
	iso8859(15, charmap.ISO8859_15, "latin9"),
	&charset{"GB 18030-2000", []string{"gb18030"}, simplifiedchinese.GB18030, true},
	&charset{"BIG-5", nil, traditionalchinese.Big5, true},
	&charset{"KS X 1001", []string{"euc-kr"}, korean.EUCKR, true},
)

func iso8859(part int, e encoding.Encoding, alias string) *charset {
	name := fmt.Sprint("8859/", part)
	return &charset{name: name, aliases: []string{"iso " + name, alias}, encoding: e}
}

func byName(list ...*charset) map[string]*charset {
	index := make(map[string]*charset)
	for _, c := range list {
		for _, name := range append(c.aliases, c.name) {
			index[string(appendFolded(nil, name))] = c
		}
	}
	return index
}

// appendFolded appends a name without what its spellings differ in.
func appendFolded(dst []byte, name string) []byte {
	for _, c := range []byte(name) {
		if isAlnum(c) {
			dst = append(dst, c|0x20) // lower case; digits have this bit already
		}
	}
	return dst
}

// charsetNamed returns nil for a name that it does not know.
func charsetNamed(name string) *charset {
	return charsets[string(appendFolded(make([]byte, 0, 32), name))]
}

func findCharset(name string) (*charset, error) {
	if c := charsetNamed(name); c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("%q is not a known character set; write utf-8, ascii, windows-1252, "+
		"iso-8859-1 to iso-8859-9, iso-8859-15, gb18030, big5 or euc-kr", name)
}

// CheckCharset says what is wrong with the name of a character set. It accepts
// the names of MSH-18 and the usual aliases in any case, and the empty name.
func CheckCharset(name string) error {
	if name == "" {
		return nil
	}
	_, err := findCharset(name)
	return err
}

// decode returns b as valid UTF-8.
func (c *charset) decode(b []byte) string {
	switch {
	case isASCII(b), c.encoding == nil && utf8.Valid(b):
		return string(b)
	case c == statedUTF8:
		return strings.ToValidUTF8(string(b), string(utf8.RuneError))
	case c.encoding == nil:
		// Senders that say ASCII, or nothing, send accented letters anyway.
		c = windows1252
	}
	text, _ := c.encoding.NewDecoder().Bytes(b) // a decoder replaces what it cannot read
	return string(text)
}

// decodeExactly is like decode, but fails where that would lose a byte.
func (c *charset) decodeExactly(b []byte) (string, error) {
	text := c.decode(b)
	if strings.ContainsRune(text, utf8.RuneError) {
		if again, _ := c.tryEncode(text); !bytes.Equal(again, b) {
			return "", fmt.Errorf("the message holds bytes that are not %s; set the source's charset to what the sender uses", c.name)
		}
	}
	return text, nil
}

func (c *charset) encode(text string) ([]byte, error) {
	if b, ok := c.tryEncode(text); ok {
		return b, nil
	}
	problem := message.Problemf("a character does not fit the character set %s; replace it, or use UTF-8", c.name)
	for _, r := range text {
		if _, ok := c.tryEncode(string(r)); !ok {
			return nil, problem.With(fmt.Sprintf("%#U", r))
		}
	}
	return nil, problem
}

func (c *charset) tryEncode(text string) ([]byte, bool) {
	b := []byte(text)
	switch {
	case isASCII(b):
		return b, true
	case c.encoding == nil:
		return b, c != ascii
	}
	b, err := c.encoding.NewEncoder().Bytes(b)
	return b, err == nil
}

func isASCII(b []byte) bool {
	return !slices.ContainsFunc(b, func(c byte) bool { return c >= utf8.RuneSelf })
}

func isLeadByte(c byte) bool { return 0x81 <= c && c <= 0xfe }

// maskTrailBytes returns a copy of double-byte text in which the second byte of
// each character is neither ASCII nor a lead byte. The digits within the
// four-byte characters of GB 18030 are no delimiters, and stay.
func maskTrailBytes(b []byte) []byte {
	masked := slices.Clone(b)
	for i := 1; i < len(masked); i++ {
		if isLeadByte(masked[i-1]) && masked[i] >= 0x40 {
			masked[i] = 0x80
		}
	}
	return masked
}

func (e *encoded) use(c *charset) {
	e.charset, e.view = c, e.raw
	if c.doubleByte {
		e.view = maskTrailBytes(e.raw)
	}
}

func (m *Message) detectCharset() {
	m.view = m.raw
	c := m.declaredCharset()
	if c == nil && !isASCII(m.bytes(m.header)) {
		// Half a character in an earlier field may have been counted as a separator.
		m.view = maskTrailBytes(m.raw[:m.header.end])
		if masked := m.declaredCharset(); masked != nil && masked.doubleByte {
			c = masked
		}
	}
	switch {
	case c != nil:
		m.use(c)
	case utf8.Valid(m.raw):
		m.use(assumedUTF8)
	default:
		m.use(windows1252)
	}
}

// declaredCharset returns what MSH-18 names, or nil.
func (m *Message) declaredCharset() *charset {
	s, _ := m.locate(m.header, charsetPath)
	return charsetNamed(string(m.delimiters.unescape(m.bytes(s), m.view[s.start:s.end])))
}
