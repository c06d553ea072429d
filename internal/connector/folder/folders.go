package folder

import (
	"cmp"
	"path"
	"strings"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/format/payload"
	"github.com/sluice-engine/sluice/internal/message"
)

// unknown stands, in an example of a file's name, for text that only a message can give. No pattern holds
// this character, so a poller takes the example only if it would take the name whatever the text.
const unknown = "§"

// Folders returns the folder that is polled, and the one to which files move. They
// have no location, since that may take a connection.
func (b Source) Folders() []connector.Folder {
	example := strings.NewReplacer("*", unknown, "?", unknown).Replace(b.Pattern)
	folders := []connector.Folder{{Key: "dir", Place: b.Volume.Place(b.Dir), Takes: b.wants, Example: example}}
	if b.doneDir() != "" {
		folders = append(folders, connector.Folder{Key: "done_dir", Place: b.Volume.Place(b.doneDir()), Example: example})
	}
	return folders
}

// Folders returns the folder that is written to, as [connector.FolderUser] describes, but without
// its location.
func (b Destination) Folders(filename string, format message.Format) []connector.Folder {
	example, _ := b.nameFor(connector.Request{Values: func(p payload.Path) (string, error) { // Check has tried the name
		if meta, _ := p.Meta(); meta == message.MetaFilename {
			return cmp.Or(filename, unknown), nil
		}
		return unknown, nil
	}})
	if b.Name.IsZero() {
		if example = unknown; format != "" {
			example += payload.Extension(format)
		}
	}
	subfolder, example := path.Split(example)
	return []connector.Folder{{Key: "dir", Place: b.Volume.Place(path.Join(b.Dir, subfolder)), Example: example}}
}
