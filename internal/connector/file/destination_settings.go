package file

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/payload"
	"github.com/sluice-engine/sluice/internal/setting"
)

// maxNameLength is in bytes, and is what common file systems allow.
const maxNameLength = 255

// DestinationSettings configure a file destination.
type DestinationSettings struct {
	Dir  setting.Path     `key:"dir" required:"true" doc:"The folder to write to, which must exist."`
	Name payload.Template `key:"name" doc:"The file's name, in which {{PATH}} takes a value from the message; by default the delivery's id, the start of its key and the format's extension."`
}

func (s *DestinationSettings) outbox() Outbox {
	return Outbox{Volume: disk{}, Dir: string(s.Dir), Name: s.Name}
}

// Check implements [setting.Checker].
func (s *DestinationSettings) Check() error { return s.outbox().Check() }

// NewDestination implements [connector.DestinationSettings].
func (s *DestinationSettings) NewDestination(connector.Env) (connector.Destination, error) {
	return s.outbox().Destination(), nil
}

func (s *DestinationSettings) String() string { return disk{}.Address(string(s.Dir)) }

// An Outbox is a folder to write files to. Its fields mean what those of
// [DestinationSettings] do.
type Outbox struct {
	Volume Volume
	Dir    string
	Name   payload.Template
}

// Check blames the keys of [DestinationSettings].
func (b Outbox) Check() error {
	if b.Dir == "" {
		return setting.Errorf("dir", "it is empty; name the folder to write to")
	}
	if b.Name.IsZero() {
		return nil
	}
	if _, err := b.nameFor(connector.Request{Values: func(payload.Path) (string, error) { return "x", nil }}); err != nil {
		return setting.Errorf("name", "%v", err)
	}
	return nil
}

// nameFor returns the name of a delivery's file.
func (b Outbox) nameFor(req connector.Request) (string, error) {
	if b.Name.IsZero() {
		// The id sorts the files, and the key keeps apart those of different stores.
		return fmt.Sprintf("%012d-%.8s%s", req.ID, req.Key, payload.Extension(req.Payload.Format)), nil
	}
	name, err := b.Name.Fill(req.Values, escapeInName)
	switch {
	case err != nil:
		return "", err
	case len(name) > maxNameLength:
		return "", fmt.Errorf("a file's name can be at most %d bytes long", maxNameLength)
	case strings.ContainsAny(name, `/\`):
		return "", errors.New("a file's name cannot hold a slash; put the folder under dir")
	case strings.HasPrefix(name, "."), strings.ContainsFunc(name, unicode.IsControl), !filepath.IsLocal(name):
		return "", errors.New("a file's name cannot begin with a dot, hold a control character or be that of a device")
	}
	return name, nil
}

// escapeInName percent-encodes what could leave the folder, hide the file or
// disguise its name, and what Windows forbids, since any folder may be a share.
func escapeInName(before, value string) (string, error) {
	var b strings.Builder
	for i := 0; i < len(value); {
		r, size := utf8.DecodeRuneInString(value[i:])
		hides := before == "" && i == 0 && (r == '.' || r == '~')
		if hides || r == utf8.RuneError || !unicode.IsGraphic(r) || strings.ContainsRune(`/\:*?"<>|`, r) {
			for _, c := range []byte(value[i : i+size]) {
				fmt.Fprintf(&b, "%%%02X", c)
			}
		} else {
			b.WriteRune(r)
		}
		i += size
	}
	return b.String(), nil
}
