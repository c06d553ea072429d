package payload

import (
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/antchfx/xpath"

	"github.com/sluice-engine/sluice/internal/message"
)

func checkXPath(expr string) error {
	if _, err := xpath.Compile(expr); err != nil {
		return err
	}
	// The compiler stops silently where an expression could end, unless it
	// still has brackets to close.
	if _, err := xpath.Compile("/*[(" + expr + " )]"); err != nil {
		return errors.New("something follows the end of the expression")
	}
	return nil
}

// evaluate returns the nodes that expr selects, or else the one value that it
// computes. It compiles expr afresh, since a compiled expression keeps state
// as it runs and so cannot be shared.
func evaluate(expr string, root *node) (found []*cursor, computed []string, err error) {
	defer func() {
		// The library reports a function's bad argument by panicking.
		if reason := recover(); reason != nil {
			err = message.Problemf("cannot evaluate %s; check the arguments of its functions", expr).With(fmt.Sprint(reason))
		}
	}()
	switch result := xpath.MustCompile(expr).Evaluate(&cursor{root, noAttr}).(type) {
	case *xpath.NodeIterator:
		for result.MoveNext() {
			found = append(found, result.Current().Copy().(*cursor))
		}
	case float64:
		computed = []string{strconv.FormatFloat(result, 'f', -1, 64)}
	case string, bool:
		computed = []string{fmt.Sprint(result)}
	}
	return found, computed, nil
}

// A cursor is an [xpath.NodeNavigator] that stands on a node, or on one of its
// attributes.
type cursor struct {
	node *node
	attr int
}

const noAttr = -1

func (c *cursor) holdsMoreThanText() bool {
	switch c.NodeType() {
	case xpath.AttributeNode, xpath.TextNode:
		return false
	case xpath.ElementNode:
		return slices.ContainsFunc(c.node.children, func(n *node) bool { return n.kind == xpath.ElementNode })
	}
	return true
}

func (c *cursor) NodeType() xpath.NodeType {
	if c.attr != noAttr {
		return xpath.AttributeNode
	}
	return c.node.kind
}

func (c *cursor) name() xml.Name {
	if c.attr != noAttr {
		return c.node.attrs[c.attr].Name
	}
	return c.node.name
}

func (c *cursor) LocalName() string { return c.name().Local }

func (c *cursor) Prefix() string { return c.name().Space }

// NamespaceURL serves the function namespace-uri.
func (c *cursor) NamespaceURL() string {
	if c.attr != noAttr && c.Prefix() == "" {
		return ""
	}
	return c.node.namespace(c.Prefix())
}

func (c *cursor) Value() string {
	switch c.NodeType() {
	case xpath.AttributeNode:
		return c.node.attrs[c.attr].Value
	case xpath.TextNode, xpath.CommentNode:
		return c.node.value
	}
	var text strings.Builder
	c.node.writeText(&text)
	return text.String()
}

func (c *cursor) Copy() xpath.NodeNavigator { return new(*c) }

func (c *cursor) MoveTo(other xpath.NodeNavigator) bool {
	*c = *other.(*cursor)
	return true
}

func (c *cursor) MoveToRoot() {
	for c.MoveToParent() {
	}
}

func (c *cursor) MoveToParent() bool {
	switch {
	case c.attr != noAttr:
		c.attr = noAttr
	case c.node.parent != nil:
		c.node = c.node.parent
	default:
		return false
	}
	return true
}

func (c *cursor) MoveToNextAttribute() bool {
	for i := c.attr + 1; i < len(c.node.attrs); i++ {
		if name := c.node.attrs[i].Name; name.Space != "xmlns" && name != (xml.Name{Local: "xmlns"}) {
			c.attr = i
			return true
		}
	}
	return false
}

func (c *cursor) MoveToChild() bool { return c.seek(c.node, 0, +1) }

func (c *cursor) MoveToFirst() bool { return c.seek(c.node.parent, 0, +1) }

func (c *cursor) MoveToNext() bool { return c.seek(c.node.parent, c.node.index+1, +1) }

func (c *cursor) MoveToPrevious() bool { return c.seek(c.node.parent, c.node.index-1, -1) }

// seek moves to the nearest child of parent that paths can see, from index on
// in the given direction.
func (c *cursor) seek(parent *node, index, direction int) bool {
	if c.attr != noAttr || parent == nil {
		return false
	}
	for ; 0 <= index && index < len(parent.children); index += direction {
		if child := parent.children[index]; child.kind != hiddenNode {
			c.node = child
			return true
		}
	}
	return false
}
