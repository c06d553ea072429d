package payload

import (
	"encoding/xml"
	"regexp"
	"strings"

	"github.com/antchfx/xpath"
)

// hiddenNode is the kind of what paths cannot see: declarations, processing
// instructions, and white space around the root element.
const hiddenNode xpath.NodeType = -1

// A node is one piece of an XML document, with the text that it was read from.
type node struct {
	kind  xpath.NodeType
	name  xml.Name // Space is the prefix, as written
	attrs []xml.Attr
	value string // of a text or a comment

	// The node is written as open, then its children, then close.
	open, close string
	children    []*node
	parent      *node
	index       int // among the parent's children
}

// adopt makes child the last of n's children, and returns it.
func (n *node) adopt(child *node) *node {
	child.parent, child.index = n, len(n.children)
	n.children = append(n.children, child)
	return child
}

// namespace returns the URL that prefix stands for at n, or "".
func (n *node) namespace(prefix string) string {
	declaration := xml.Name{Space: "xmlns", Local: prefix}
	switch prefix {
	case "":
		declaration = xml.Name{Local: "xmlns"}
	case "xml":
		return "http://www.w3.org/XML/1998/namespace"
	}
	for ; n != nil; n = n.parent {
		for _, attr := range n.attrs {
			if attr.Name == declaration {
				return attr.Value
			}
		}
	}
	return ""
}

func (n *node) writeText(text *strings.Builder) {
	if n.kind == xpath.TextNode {
		text.WriteString(n.value)
	}
	for _, child := range n.children {
		child.writeText(text)
	}
}

func (n *node) writeXML(text *strings.Builder) {
	text.WriteString(n.open)
	for _, child := range n.children {
		child.writeXML(text)
	}
	text.WriteString(n.close)
}

// expand turns <a/> into <a></a>.
func (n *node) expand() {
	if n.close == "" {
		n.open = strings.TrimSuffix(n.open, "/>") + ">"
		n.close = "</" + qualified(n.name) + ">"
	}
}

func (n *node) setText(value, escaped string) {
	n.expand()
	n.children = nil
	n.adopt(&node{kind: xpath.TextNode, value: value, open: escaped})
}

func (n *node) addElement(name xml.Name) *node {
	n.expand()
	return n.adopt(&node{kind: xpath.ElementNode, name: name, open: "<" + qualified(name) + "/>"})
}

// attrValue matches an attribute's value in a start tag, with its quotes.
var attrValue = regexp.MustCompile(`"[^"]*"|'[^']*'`)

func (n *node) setAttr(index int, value, escaped string) {
	at := attrValue.FindAllStringIndex(n.open, index+1)[index]
	n.open = n.open[:at[0]+1] + escaped + n.open[at[1]-1:]
	n.attrs[index].Value = value
}

// addAttr adds an empty attribute and returns its index.
func (n *node) addAttr(name xml.Name) int {
	end := len(strings.TrimRight(n.open, "/> \t\r\n"))
	n.open = n.open[:end] + " " + qualified(name) + `=""` + n.open[end:]
	n.attrs = append(n.attrs, xml.Attr{Name: name})
	return len(n.attrs) - 1
}
