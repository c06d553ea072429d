package syntax

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a name or a keyword
	quotedToken           // a name in backquotes
	stringToken
	numberToken
	symbolToken
	codeToken   // JavaScript in braces
	faultyToken // its text says what is wrong
)

type token struct {
	Position
	end  Position
	kind tokenKind
	text string // without quotes
}

// is reports whether t is the given keyword or symbol.
func (t token) is(text string) bool {
	return (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, text)
}

func (t token) isAny(texts ...string) bool { return slices.ContainsFunc(texts, t.is) }

func (t token) isName() bool { return t.kind == wordToken || t.kind == quotedToken }

// symbols lists the longer of two that begin alike first.
var symbols = strings.Fields("== != <= >= <> -> ( ) [ ] , ; . : @ # ! = < > + - * / % ?")

type lexer struct {
	rest string
	at   Position
}

// lex splits text, whose lines end in LF, into tokens, the last of which is an
// endToken. It goes on past a fault, so that the secrets after one are found.
func lex(text string) []token {
	l := lexer{text, Position{1, 1}}
	var tokens []token
	for {
		l.skipBlanks()
		t := token{Position: l.at}
		if l.rest == "" {
			if len(tokens) > 0 {
				t.Position = tokens[len(tokens)-1].end
			}
			return append(tokens, t)
		}
		t.kind, t.text = l.scan()
		t.end = l.at
		tokens = append(tokens, t)
	}
}

// take moves past n bytes and returns them.
func (l *lexer) take(n int) string {
	taken := l.rest[:n]
	for _, r := range taken {
		if l.at.Column++; r == '\n' {
			l.at = Position{l.at.Line + 1, 1}
		}
	}
	l.rest = l.rest[n:]
	return taken
}

func (l *lexer) takeWhile(ok func(rune) bool) string {
	return l.take(len(l.rest) - len(strings.TrimLeftFunc(l.rest, ok)))
}

func (l *lexer) takeLine() { l.takeWhile(func(r rune) bool { return r != '\n' }) }

// skipBlanks stops at a comment that is never closed.
func (l *lexer) skipBlanks() {
	for {
		l.takeWhile(unicode.IsSpace)
		if strings.HasPrefix(l.rest, "--") {
			l.takeLine()
			continue
		}
		body, opened := strings.CutPrefix(l.rest, "/*")
		if !opened {
			return
		}
		_, after, closed := strings.Cut(body, "*/")
		if !closed {
			return
		}
		l.take(len(l.rest) - len(after))
	}
}

func (l *lexer) scan() (tokenKind, string) {
	r, size := utf8.DecodeRuneInString(l.rest)
	switch {
	case strings.HasPrefix(l.rest, "/*"):
		l.take(len(l.rest))
		return faultyToken, "this comment is never closed; end it with */"
	case strings.HasPrefix(l.rest, `"""`):
		body, _, closed := strings.Cut(l.rest[3:], `"""`)
		if !closed {
			l.take(len(l.rest))
			return faultyToken, `this string is never closed; end it with """`
		}
		// In """say "a"""", the first of the four quotes is part of the text.
		for strings.HasPrefix(l.rest[3+len(body):], `""""`) {
			body = l.rest[3 : 3+len(body)+1]
		}
		l.take(len(body) + 6)
		return stringToken, body
	case r == '{':
		return l.code()
	case r == '\'', r == '"', r == '`':
		return l.quoted(r)
	case isDigit(r), r == '.' && len(l.rest) > 1 && isDigit(rune(l.rest[1])):
		return numberToken, l.number()
	case isWordPart(r):
		return wordToken, l.takeWhile(isWordPart)
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(l.rest, symbol) {
			return symbolToken, l.take(len(symbol))
		}
	}
	l.take(size)
	return faultyToken, stray(r)
}

func (l *lexer) quoted(quote rune) (tokenKind, string) {
	l.take(1)
	text := l.takeWhile(func(r rune) bool { return r != quote && r != '\n' })
	closed := strings.HasPrefix(l.rest, string(quote))
	if closed {
		l.take(1)
	}
	switch {
	case quote == '`' && (!closed || text == "" || strings.HasPrefix(text, FaultPrefix)):
		return faultyToken, "a name in backquotes must be closed on its line, and must not be empty or begin with !"
	case quote == '`':
		return quotedToken, text
	case !closed:
		return faultyToken, fmt.Sprintf(`this string is not closed on its line; end it with %c, or use """ for several lines`, quote)
	}
	return stringToken, text
}

// codePiece matches the next piece of JavaScript: a comment, a string, a regular expression with
// what shows that it is no division, a word, or one character.
var codePiece = regexp.MustCompile(`^(?://.*|(?s:/\*.*?\*/)|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|(?s:\x60(?:[^\x60\\]|\\.)*\x60)|` +
	`(?:[(,=:\[!&|?;]|return)\s*/(?:[^*/\\\n]|\\.)(?:[^/\\\n]|\\.)*/|\w+|(?s:.))`)

// code takes JavaScript up to the brace that closes the first one.
func (l *lexer) code() (tokenKind, string) {
	for depth, n := 0, 0; n < len(l.rest); {
		piece := codePiece.FindString(l.rest[n:])
		n += len(piece)
		switch piece {
		case "{":
			depth++
		case "}":
			if depth--; depth == 0 {
				return codeToken, l.take(n)[1 : n-1]
			}
		}
	}
	l.take(len(l.rest))
	return faultyToken, "this brace is never closed; end the function with }"
}

var numberLike = regexp.MustCompile(`^([\d.]+(?:[eE][+-]?\d+)?)(\w*)`)

// number takes what looks like a number, for the parser to judge. It includes the letters after the
// digits, unless they are a unit of time.
func (l *lexer) number() string {
	m := numberLike.FindStringSubmatch(l.rest)
	if _, ms := Unit(m[2]); ms != 0 {
		return l.take(len(m[1]))
	}
	return l.take(len(m[0]))
}

func stray(r rune) string {
	switch {
	case strings.ContainsRune("‘’“”", r):
		return "this is a typographic quote; use a straight ' or \""
	case r == '&', r == '|':
		return "this character is no operator; write AND or OR, or join text with str:concat"
	case r == '$':
		return "${NAME} works only within the quotes of an option's value"
	case unicode.IsLetter(r):
		return "a name with letters beyond A to Z must stand in backquotes"
	case !unicode.IsGraphic(r):
		return fmt.Sprintf("there is an invisible character here, %U; delete it", r)
	}
	return "this character has no meaning outside a string"
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isWordPart(r rune) bool {
	return isDigit(r) || r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}
