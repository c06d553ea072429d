package folder

import (
	"fmt"
	"path"

	"github.com/sluice-engine/sluice/internal/connector"
)

// Placeholders returns the placeholders in the file's name.
func (b Destination) Placeholders() []connector.Placeholder {
	return connector.Placeholders(b.Name.Paths(), "name")
}

// Locate returns the address of a request's file.
func (b Destination) Locate(req connector.Request) (string, error) {
	name, err := b.nameFor(req)
	if err != nil {
		return "", fmt.Errorf("name: %w", err)
	}
	return b.Volume.Address(path.Join(b.Dir, name)), nil
}
