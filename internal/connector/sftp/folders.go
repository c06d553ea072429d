package sftp

import (
	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/connector/folder"
	"github.com/sluice-engine/sluice/internal/message"
)

// Folders implements [connector.FolderUser].
func (s *SourceSettings) Folders(string, message.Format) []connector.Folder {
	return s.folder().Folders()
}

// Folders implements [connector.FolderUser].
func (s *DestinationSettings) Folders(filename string, format message.Format) []connector.Folder {
	return s.folder().Folders(filename, format)
}

// Locate has the server resolve dir.
func (r remote) Locate(dir string) connector.Location {
	resolved, err := fetch(r.connection, r.client.RealPath, dir)
	if err != nil {
		return nil
	}
	if r.home == "" {
		r.home, _ = fetch(r.connection, r.client.RealPath, ".") // If this fails, the location only lacks one spelling.
	}
	login := folder.Login{Scheme: name, User: r.server.Username, HostPort: r.server.hostPort(), Socket: r.socket, Home: r.home}
	return login.Locate(r, resolved)
}
