package tree

import "github.com/sluice-engine/sluice/internal/format/xmltree"

// IsName reports whether a text can be a prefix or a local name.
func IsName(text string) bool {
	for i, c := range text {
		if !xmltree.IsNameChar(c) || i == 0 && !xmltree.IsNameStart(c) {
			return false
		}
	}
	return text != ""
}
