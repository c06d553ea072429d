package syntax

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/sluice-engine/sluice/internal/base/setting"
)

// An Error refuses a script because of what stands at one place in it.
type Error struct {
	File         string
	Line, Column int
	Reason       string // the cause and the likely fix, on one line
	Excerpt      string // see [File.Excerpt]
}

// Error returns "file:line:column: reason", then the line with its secrets
// masked, then a caret under the column.
func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s%s", e.File, e.Line, e.Column, e.Reason, e.Excerpt)
}

// A File is the text of a script. It is safe for concurrent use.
type File struct {
	name    string
	text    string
	tokens  []token
	secrets []span
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// NewFile returns a File that reads the same with or without a byte-order mark,
// and however its lines end.
func NewFile(name string, src []byte) *File {
	f := &File{name: name}
	// The start of a file that is too large is enough to say so.
	f.text = lineEnds.Replace(strings.TrimPrefix(string(src[:min(len(src), 3*MaxFileSize)]), "\uFEFF"))
	f.tokens = lex(f.text)
	f.secrets = findSecrets(f.tokens)
	return f
}

// Errorf returns an [*Error] at a position. The reason must hold no secret.
func (f *File) Errorf(at Position, format string, args ...any) error {
	return &Error{
		File: f.name, Line: at.Line, Column: at.Column,
		Reason:  strings.Map(visible, fmt.Sprintf(format, args...)),
		Excerpt: f.Excerpt(at),
	}
}

// The most characters that an excerpt shows before and from the caret.
const excerptBefore, excerptAfter = 70, 50

// Excerpt returns the line at a position, with its secrets masked, and a caret,
// each after a line end.
func (f *File) Excerpt(at Position) string {
	lines := strings.Split(f.text, "\n")
	if at.Line < 1 || at.Line > len(lines) {
		return ""
	}
	shown, caret := f.display(lines[at.Line-1], at)
	if len(shown) > excerptBefore+excerptAfter {
		if end := caret + excerptAfter; end < len(shown) {
			shown = append(shown[:end], '…')
		}
		if start := caret - excerptBefore; start > 0 {
			shown, caret = shown[start:], excerptBefore
			shown[0] = '…'
		}
	}
	indent := 0
	for _, r := range shown[:caret] {
		indent += cells(r)
	}
	return fmt.Sprintf("\n%s\n%*s^", strings.TrimRight(string(shown), " "), indent, "")
}

// display returns a line without tabs and secrets, and the index in it of the
// position's column.
func (f *File) display(line string, at Position) (shown []rune, caret int) {
	caret = -1
	masking, maskStart := false, 0
	for i, r := range []rune(line) {
		secret := f.isSecret(Position{at.Line, i + 1})
		start := len(shown)
		switch {
		case secret && masking:
			start = maskStart
		case secret:
			maskStart, shown = start, append(shown, []rune(setting.Secret("").String())...)
		case r == '\t':
			shown = append(shown, ' ', ' ', ' ', ' ')
		default:
			shown = append(shown, visible(r))
		}
		masking = secret
		if i+1 == at.Column {
			caret = start
		}
	}
	if caret < 0 {
		caret = len(shown)
	}
	return shown, caret
}

// visible replaces what would break a line or act on a terminal.
func visible(r rune) rune {
	if unicode.IsGraphic(r) {
		return r
	}
	return unicode.ReplacementChar
}

// cells returns how many cells of a terminal r takes.
func cells(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.Is(unicode.Mn, r):
		return 0
	case kind == width.EastAsianWide, kind == width.EastAsianFullwidth:
		return 2
	}
	return 1
}

// Name returns the name that errors give the file.
func (f *File) Name() string { return f.name }
