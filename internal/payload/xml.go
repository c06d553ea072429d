package payload

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/antchfx/xpath"
	"golang.org/x/text/encoding"

	"github.com/sluice-engine/sluice/internal/message"
)

const maxXMLDepth = 1000

// An xmlTree is a parsed document whose nodes keep the text they were read
// from, so that writing it changes only what was set.
type xmlTree struct {
	source
	root *node
}

func parseXML(src source) (*xmlTree, error) {
	decoder := xml.NewDecoder(strings.NewReader(src.text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	b := treeBuilder{current: &node{kind: xpath.RootNode}}
	for {
		start := int(decoder.InputOffset())
		token, err := decoder.RawToken()
		end := int(decoder.InputOffset())
		if errors.Is(err, io.EOF) {
			break
		}
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			return nil, src.unreadable(message.XML, end, syntax.Msg)
		}
		if err == nil {
			err = b.add(token, src.text[start:end])
		}
		if err != nil {
			return nil, src.unreadable(message.XML, start, err.Error())
		}
	}
	if err := b.finish(); err != nil {
		return nil, src.unreadable(message.XML, len(src.text), err.Error())
	}
	return &xmlTree{src, b.current}, nil
}

// A treeBuilder nests tokens, and checks what [xml.Decoder.RawToken] does not.
type treeBuilder struct {
	current *node
	depth   int
	hasRoot bool
}

func (b *treeBuilder) add(token xml.Token, raw string) error {
	switch token := token.(type) {
	case xml.StartElement:
		if b.depth == 0 && b.hasRoot {
			return errors.New("there is a second root element")
		}
		if b.depth == maxXMLDepth {
			return fmt.Errorf("elements are nested more than %d deep", maxXMLDepth)
		}
		b.current = b.current.adopt(&node{kind: xpath.ElementNode, name: token.Name, attrs: token.Attr, open: raw})
		b.depth++
		b.hasRoot = true
	case xml.EndElement:
		if token.Name != b.current.name {
			return fmt.Errorf("</%s> does not close the element that is open", qualified(token.Name))
		}
		b.current.close = raw
		b.current = b.current.parent
		b.depth--
	case xml.CharData:
		kind := xpath.TextNode
		if b.depth == 0 {
			if strings.TrimSpace(raw) != "" {
				return errors.New("there is text outside the root element")
			}
			kind = hiddenNode
		}
		b.current.adopt(&node{kind: kind, value: string(token), open: raw})
	case xml.Comment:
		b.current.adopt(&node{kind: xpath.CommentNode, value: string(token), open: raw})
	default:
		b.current.adopt(&node{kind: hiddenNode, open: raw})
	}
	return nil
}

func (b *treeBuilder) finish() error {
	switch {
	case b.depth > 0:
		return fmt.Errorf("<%s> is never closed", qualified(b.current.name))
	case !b.hasRoot:
		return errors.New("there is no root element")
	}
	return nil
}

func qualified(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

func (t *xmlTree) get(path Path) (string, error) { return first(t.getAll(path)) }

func (t *xmlTree) getAll(path Path) ([]string, error) {
	found, computed, err := evaluate(path.text, t.root)
	if err != nil {
		return nil, err
	}
	values := computed
	for _, c := range found {
		values = append(values, c.Value())
	}
	return values, nil
}

func (t *xmlTree) set(path Path, value string) error {
	if strings.ContainsFunc(value, notXML) {
		return message.Problemf("cannot set %s: the value has a control character, which XML cannot hold", path)
	}
	found, err := t.findOrAdd(path.text)
	if err != nil {
		return message.ProblemOf(fmt.Errorf("cannot set %s: %w", path, err))
	}
	if slices.ContainsFunc(found, (*cursor).holdsMoreThanText) {
		return message.Problemf("cannot set %s: only an attribute, or an element with no elements in it, takes a value", path)
	}
	for _, c := range found {
		switch c.NodeType() {
		case xpath.AttributeNode:
			c.node.setAttr(c.attr, value, attrEscaper.Replace(value))
		case xpath.TextNode:
			c.node.value, c.node.open = value, textEscaper.Replace(value)
		default:
			c.node.setText(value, textEscaper.Replace(value))
		}
	}
	return nil
}

func notXML(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
}

// namedLastStep splits a path whose last step is the bare name of an element or
// attribute into the parent's path, the @, the prefix and the local name.
var namedLastStep = regexp.MustCompile(`^([^|]*[^/|])/(@?)(?:([A-Za-z_][\w.-]*):)?([A-Za-z_][\w.-]*)$`)

// A missingStep is an element or attribute that a path names and the document
// lacks.
type missingStep struct {
	name   xml.Name
	isAttr bool
}

// findOrAdd returns the nodes at expr. If there are none, it adds those that
// the last steps name.
func (t *xmlTree) findOrAdd(expr string) ([]*cursor, error) {
	found, missing, err := t.findNearest(expr)
	if err != nil {
		return nil, err
	}
	for _, c := range found {
		if err := c.checkAdd(missing); err != nil {
			return nil, err
		}
	}
	for _, c := range found {
		for _, step := range missing {
			if step.isAttr {
				c.attr = c.node.addAttr(step.name)
			} else {
				c.node = c.node.addElement(step.name)
			}
		}
	}
	return found, nil
}

// findNearest drops steps from the end of expr until it selects something.
func (t *xmlTree) findNearest(expr string) (found []*cursor, missing []missingStep, err error) {
	for {
		if found, _, err = evaluate(expr, t.root); err != nil || len(found) > 0 {
			return found, missing, err
		}
		last := namedLastStep.FindStringSubmatch(expr)
		if last == nil {
			return nil, nil, message.Problemf("the message has nothing at %s", expr)
		}
		expr = last[1]
		missing = slices.Insert(missing, 0, missingStep{xml.Name{Space: last[3], Local: last[4]}, last[2] == "@"})
	}
}

func (c *cursor) checkAdd(missing []missingStep) error {
	inElement := c.NodeType() == xpath.ElementNode
	for _, step := range missing {
		if !inElement {
			return message.Problemf("%s would be inside something that is not an element", qualified(step.name))
		}
		if prefix := step.name.Space; prefix != "" && c.node.namespace(prefix) == "" {
			return message.Problemf("the message does not declare the prefix %s there", prefix)
		}
		inElement = !step.isAttr
	}
	return nil
}

var (
	textEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#13;")
	attrEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;", "'", "&apos;",
		"\t", "&#9;", "\n", "&#10;", "\r", "&#13;")
)

func (t *xmlTree) bytes() []byte {
	var text strings.Builder
	text.WriteString(t.mark)
	t.root.writeXML(&text)
	// What does not fit becomes a character reference, so this cannot fail.
	data, _ := encoding.HTMLEscapeUnsupported(t.encoding.NewEncoder()).Bytes([]byte(text.String()))
	return data
}
